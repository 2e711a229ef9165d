"""The clips of a hierarchy release, joined to the videos that are at hand."""

import random
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image
from torch.utils.data import DataLoader, Dataset

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._media.clips import Footage, square
from surglavi_hf._records import LEVELS, Span
from surglavi_hf._release.reader import Release, open_release
from surglavi_hf._reporter import Reporter
from surglavi_hf._sources.locate import VideoFinder
from surglavi_hf._surgclip.encoders import Encoder, Vectors

_COLUMNS = ["id", "video", "youtube_id", "level", "t_start", "t_end", "caption", "narration"]


@dataclass(frozen=True, slots=True)
class Clip:
    id: str
    video: str
    level: str
    span: Span
    text: str
    footage: Footage

    def frames(self, count: int, size: int | None, chance: random.Random | None = None) -> list[Image.Image]:
        """Spread over the whole clip, so that the stride follows its length. With a size, they are square."""
        return self.footage.frames(self.span, count, square(size) if size else None, chance)


@dataclass
class ClipSource:
    release: Release
    finder: VideoFinder
    reporter: Reporter
    faults: dict[str, str] = field(default_factory=dict)
    """For each video that is there but lost clips, the first cause."""

    @classmethod
    def open(cls, release: str | Path, videos: Path, configs: Collection[str], reporter: Reporter) -> "ClipSource":
        finder, opened = VideoFinder(videos), open_release(release, configs=configs)
        if opened.manifest.kind != "hierarchy":
            raise SurgLaViError(f"{release} is a windows release. Make one with `build hierarchy` or `build beta`.")
        opened.require_sound(configs)
        return cls(opened, finder, reporter)

    def clips(self, config: str, split: str, levels: Collection[str] = LEVELS, text: str = "caption") -> list[Clip]:
        """Those that can be read. A clip with no caption has its narration."""
        by_video = defaultdict(list)
        for row in self.release.rows(config, split, _COLUMNS) if split in self.release.splits(config) else ():
            row["text"] = (row[text] or "").strip() or (row["narration"] or "").strip()
            timed = row["t_start"] is not None and row["t_end"] is not None and 0 <= row["t_start"] < row["t_end"]
            if row["level"] in levels and row["text"] and timed:
                by_video[row["video"], row["youtube_id"]].append(row)
        masks = {video.id: video.masks for video in self.release.manifest.videos}
        found = {key: footage for key in by_video if (footage := self.finder.footage(*key, masks.get(key[0], ())))}
        if len(found) < len(by_video):
            self.reporter.warn(
                f"{self.finder.folder} has {len(found):,} of the {len(by_video):,} videos in {split}. "
                "The clips of the others are left out."
            )
        clips: list[Clip] = []
        with self.reporter.task(f"Opening {split}", len(found)) as set_done:
            for done, (key, footage) in enumerate(found.items(), 1):
                clips += self._readable(by_video[key], footage)
                set_done(done)
        return clips

    def _readable(self, rows: list[dict[str, Any]], footage: Footage) -> Iterable[Clip]:
        for row in rows:
            try:
                span = footage.within(Span.from_seconds(row["t_start"], row["t_end"]))
            except SurgLaViError as error:
                self.faults.setdefault(row["video"], str(error))
            else:
                yield Clip(row["id"], row["video"], row["level"], span, row["text"], footage)


class _Pictures(Dataset):
    def __init__(self, clips: Sequence[Clip], count: int, size: int | None) -> None:
        self.clips, self.count, self.size = clips, count, size

    def __len__(self) -> int:
        return len(self.clips)

    def __getitem__(self, index: int) -> list[Image.Image] | str:
        try:
            return self.clips[index].frames(self.count, self.size)
        except SurgLaViError as error:
            return str(error)


def embed_clips(
    encoder: Encoder, clips: Sequence[Clip], count: int, workers: int
) -> Iterable[tuple[Clip, Vectors | str]]:
    """Each clip in order, with its embedding or the reason why it has none."""
    pictures = _Pictures(clips, count, encoder.processor.image_size if encoder.temporal else None)
    for clip, frames in zip(clips, DataLoader(pictures, None, num_workers=workers, collate_fn=_as_is), strict=True):
        if isinstance(frames, str):
            yield clip, frames
        else:
            yield clip, encoder.embeddings(encoder.features([[encoder.prepare(frame) for frame in frames]]))[0]


def _as_is(item: Any) -> Any:
    return item
