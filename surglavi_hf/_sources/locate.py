"""Finding a release's videos in a folder, under any of the names that they go by."""

import re
from collections.abc import Iterable
from pathlib import Path

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._media.clips import Footage
from surglavi_hf._records import Box
from surglavi_hf._sources.listing import video_name
from surglavi_hf._sources.plain_text import Warn, unsaid
from surglavi_hf._sources.recordings import recordings_in

# "<title>-<id>", as the SurgLaVi downloader names a file, or "<title> [<id>]", as yt-dlp does
_YOUTUBE_ID_IN_NAME = re.compile(r".*?[-\[]([\w-]{11})\]?", re.ASCII | re.DOTALL)


def youtube_id_in_name(stem: str) -> str | None:
    return match[1] if (match := _YOUTUBE_ID_IN_NAME.fullmatch(stem)) else None


def part_slug(name: str) -> str:
    """What a merge puts after the "@" of an id."""
    return re.sub(r"\W+", "-", name).strip("-")[:40] or "part"


class VideoFinder:
    """Goes by the id in videos.csv, the file's stem, or a YouTube id at the end of the stem, at any depth."""

    def __init__(self, folder: Path, encoding: str | None = None, warn: Warn = unsaid) -> None:
        if not folder.is_dir():
            raise SurgLaViError(f"{folder} is not a folder of videos.")
        self.folder = folder
        recordings = recordings_in(folder.absolute(), encoding, warn)
        self._by_name: dict[str, list[Path]] = {}
        self._by_youtube_id: dict[str, Path] = {}
        self._sheet_masks = {recording.path: recording.entry.masks for recording in recordings}
        by_id: dict[str, list[Path]] = {}
        for recording in recordings:
            by_id.setdefault(recording.id, []).append(recording.path)
            if len(recording.parts) == 1:  # a part alone is on another clock
                self._by_name.setdefault(video_name(recording.path), []).append(recording.path)
                if youtube_id := youtube_id_in_name(recording.path.stem):
                    self._by_youtube_id.setdefault(youtube_id, recording.path)
        self._by_name |= by_id

    def footage(self, video: str | None, youtube_id: str | None = None, masks: Iterable[Box] = ()) -> Footage | None:
        """The video with these masks, and with those that videos.csv gives it."""
        if (path := self.find(video, youtube_id)) is None:
            return None
        return Footage(path, tuple(dict.fromkeys([*masks, *self._sheet_masks.get(path, ())])))

    def _folders(self, path: Path) -> tuple[str, ...]:
        return path.parts[len(self.folder.absolute().parts) - 1 : -1]

    def find(self, video: str | None, youtube_id: str | None = None) -> Path | None:
        if youtube_id and (paths := self._by_name.get(youtube_id)):
            return paths[0]
        if youtube_id in self._by_youtube_id:
            return self._by_youtube_id[youtube_id or ""]
        paths = self._by_name.get(video or "", [])
        if not paths and video and "@" in video:  # told apart by a merge: it lies in a folder named after its part
            name, _, part = video.rpartition("@")
            namesakes = self._by_name.get(name, [])
            paths = [
                path for path in namesakes if part.casefold() in (part_slug(f).casefold() for f in self._folders(path))
            ]
        if len(paths) > 1:
            raise SurgLaViError(f"Both {paths[0]} and {paths[1]} could be the video {video!r}. Move one away.")
        return paths[0] if paths else None
