"""What a release of the user's own videos can carry on request: the rows as clips, and the source videos."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._files import value_digest
from surglavi_hf._media.encode import copy_without_metadata, encode_video
from surglavi_hf._media.frames import play
from surglavi_hf._media.picture import masked, shorter_side
from surglavi_hf._media.timeline import Timeline, read_timeline
from surglavi_hf._records import Box, Span, Video
from surglavi_hf._release.draft import Row, SideFiles

_VIDEOS_PER_FOLDER = 5000
# Each of these takes whatever its source format can hold. AVI and MPEG-PS lose their order of frames in others.
_COPY_SUFFIXES = {".m4v": ".mov", ".mts": ".ts", ".m2ts": ".ts", ".mpeg": ".mpg"}


def cut_clip(path: Path, timeline: Timeline, span: Span, size: int, masks: Sequence[Box]) -> bytes:
    """The span as MP4 without sound, starting at its very first frame."""
    file = io.BytesIO()
    pictures = (
        (time - span.start, masked(image, masks)) for time, image in play(path, timeline, span, shorter_side(size))
    )
    if not encode_video(file, pictures, span.length):
        raise SurgLaViError(f"{path.name} has no readable frame from {span.start / 1000:g} to {span.end / 1000:g} s.")
    return file.getvalue()


def clip_files(video: Video, rows: Iterable[Row], size: int, masks: Sequence[Box]) -> Iterator[Row]:
    timeline = read_timeline(video.path)
    for row in rows:
        content = cut_clip(video.path, timeline, Span.from_seconds(row["t_start"], row["t_end"]), size, masks)
        yield {key: row[key] for key in ("id", "video", "t_start", "t_end")} | {
            "clip": {"bytes": content, "path": None}
        }


def source_files(videos: Sequence[Video]) -> SideFiles:
    files: SideFiles = {}
    for index, video in enumerate(videos):
        stem = re.sub(r'[<>:"/\\|?*]|^\.', "_", video.id)
        stem += "" if stem == video.id else f"-{value_digest(video.id)[:6]}"
        folder = "videos" if len(videos) <= _VIDEOS_PER_FOLDER else f"videos/{index // _VIDEOS_PER_FOLDER}"
        suffix = video.path.suffix.lower()
        files[f"{folder}/{stem}{_COPY_SUFFIXES.get(suffix, suffix)}"] = partial(copy_without_metadata, video.path)
    return files
