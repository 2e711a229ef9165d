"""A release's rows as questions, answers and frames, whatever its kind."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._media.clips import Footage
from surglavi_hf._media.picture import shorter_side, to_jpeg
from surglavi_hf._records import Span
from surglavi_hf._release.chat import as_plain_text
from surglavi_hf._release.draft import Row
from surglavi_hf._release.layout import FRAMES
from surglavi_hf._release.reader import Release
from surglavi_hf._settings import WindowsSettings
from surglavi_hf._sources.locate import VideoFinder

_DEFAULTS = WindowsSettings()
_SHORTER_SIDE = 720  # of frames taken from videos; the recipe's pixel limit leaves 504 of a 16:9 picture
_METADATA = ("video", "t_start", "t_end", "text_source")


@dataclass(frozen=True)
class Sample:
    system: str
    question: str
    answer: str
    frames: list[bytes]
    metadata: Row

    def as_plain_text(self) -> "Sample":
        """With nothing in its text that a trainer would take for a mark."""
        system, question, answer = map(as_plain_text, (self.system, self.question, self.answer))
        return replace(self, system=system, question=question, answer=answer)


class Samples:
    def __init__(self, release: Release, config: str | None, videos: Path | None, text_alone: bool = False) -> None:
        """With `text_alone`, rows whose frames are not at hand come without any."""
        manifest = release.manifest
        if manifest.kind == "windows" and config in ("fine", "mid", "coarse", "mixed"):
            raise SurgLaViError(f"{release.path} is a release of windows, which have no levels. Leave out --level.")
        self._release, self.config = release, config or release.default_config
        self.splits = release.splits(self.config)
        if self.config not in ("windows", "fine", "mid", "coarse", "mixed"):
            raise SurgLaViError(f"The config {self.config} holds no rows to train on.")
        self.total = sum(part.rows for part in manifest.configs[self.config].splits.values())
        self.configs_read = self.config, FRAMES.name
        self.failures: dict[str, str] = {}
        """By video: why some or all of its rows are missing."""
        self._finder, self._no_frames = None, False
        if manifest.kind == "hierarchy" and FRAMES.name not in manifest.configs:
            if videos is None and not text_alone:
                raise SurgLaViError("This release holds no frames. Give the folder of its videos with --videos.")
            self._finder, self._no_frames = videos and VideoFinder(videos), videos is None

    def read(self, split: str) -> Iterator[Sample]:
        if self._release.manifest.kind == "windows":
            return self._windows(split)
        clips = [row for row in self._release.rows(self.config, split) if (row["caption"] or "").strip()]
        pairs = self._decoded(clips, self._finder) if self._finder else self._stored(clips, split)
        if self._no_frames:
            pairs = ((row, []) for row in clips)
        return (
            _sample(row, _DEFAULTS.system_prompt, _DEFAULTS.user_prompt, row["caption"], frames)
            for row, frames in pairs
        )

    def _windows(self, split: str) -> Iterator[Sample]:
        for row in self._release.rows(self.config, split):
            texts = {
                turn["role"]: "".join(part["text"] or "" for part in turn["content"])
                for turn in (*row["prompt"], *row["completion"])
            }
            if texts["assistant"].strip():
                yield _sample(row, texts.get("system", ""), texts["user"], texts["assistant"], _jpegs(row))

    def _stored(self, clips: list[Row], split: str) -> Iterator[tuple[Row, list[bytes]]]:
        waiting = {row["id"]: row for row in clips}
        for stored in self._release.rows(FRAMES.name, split) if split in self._release.splits(FRAMES.name) else ():
            if stored["images"] and (row := waiting.pop(stored["id"], None)):
                yield row, _jpegs(stored)
        for row in waiting.values():
            self.failures.setdefault(row["video"], f"The release has no frames for the clip {row['id']}.")

    def _decoded(self, clips: list[Row], finder: VideoFinder) -> Iterator[tuple[Row, list[bytes]]]:
        masks = {video.id: video.masks for video in self._release.manifest.videos}
        for (video, youtube_id), rows in groupby(clips, lambda row: (row["video"], row["youtube_id"])):
            if (footage := finder.footage(video, youtube_id, masks[video])) is None:
                self.failures.setdefault(video, f"The video {video!r} is not in {finder.folder}.")
                continue
            for row in rows:
                try:
                    yield row, _decode(footage, Span.from_seconds(row["t_start"], row["t_end"]))
                except SurgLaViError as error:
                    self.failures.setdefault(video, str(error))


def _decode(footage: Footage, span: Span) -> list[bytes]:
    images = footage.frames(span, _DEFAULTS.frames, shorter_side(_SHORTER_SIDE))
    return [to_jpeg(image, _DEFAULTS.jpeg_quality) for image in images]


def _jpegs(row: Row) -> list[bytes]:
    return [image["bytes"] for image in row["images"]]


def _sample(row: Row, system: str, question: str, answer: str, frames: list[bytes]) -> Sample:
    metadata = {name: row[name] for name in _METADATA}
    return Sample(system, question, answer, frames, metadata)
