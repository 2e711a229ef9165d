"""A config's rows as segments with a prompt, an answer and frames, from wherever the frames are."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._media.picture import shorter_side, to_jpeg
from surglavi_hf._records import Prompt, Segment
from surglavi_hf._release.reader import StoredRelease
from surglavi_hf._release.segments import ReleaseFootage, read_segments
from surglavi_hf._settings import WindowsSettings

_DEFAULTS = WindowsSettings()
_PROMPT = Prompt(_DEFAULTS.system_prompt, _DEFAULTS.user_prompt)
_SHORTER_SIDE = 720  # of frames taken from videos; the recipe's pixel limit leaves 504 of a 16:9 picture


class Samples:
    def __init__(self, release: StoredRelease, config: str | None, videos: Path | None) -> None:
        layout, configs = release.layout, release.manifest.configs
        self._release, self.config = release, config or release.default_config
        usable = [n for n in configs if n in (*layout.row_configs, layout.kept_config, *release.chat_configs)]
        if self.config not in usable:
            levels = "" if layout.has_levels else " Windows have no levels."
            raise SurgLaViError(
                f"{release.name} has no rows to train on in a config {self.config!r}.{levels} "
                f"Choose from {', '.join(usable)}."
            )
        self.splits = release.splits(self.config)
        self.total = sum(part.rows for part in configs[self.config].splits.values())
        self.failures: dict[str, str] = {}
        """By video: why some or all of its rows are missing."""
        self._images_config = self.config if self.config in release.chat_configs else layout.images_config
        self.configs_read = self.config, self._images_config
        if self._images_config not in configs and videos is None:
            raise SurgLaViError("This release holds no frames. Give the folder of its videos with --videos.")
        self._footage = ReleaseFootage(release, videos) if videos else None

    def read(self, split: str) -> Iterator[Segment]:
        rows = (row for row in read_segments(self._release, self.config, split) if (row.caption or "").strip())
        if self._images_config == self.config:
            return rows
        return (replace(clip, prompt=_PROMPT) for clip in self._with_frames(rows, split))

    def _with_frames(self, clips: Iterable[Segment], split: str) -> Iterator[Segment]:
        """A merged release may hold the frames of only some of its clips."""
        waiting = {clip.id: clip for clip in clips}
        has_frames = self._images_config in self._release.manifest.configs
        for stored in read_segments(self._release, self._images_config, split) if has_frames else ():
            if stored.media and (clip := waiting.pop(stored.id, None)):
                yield replace(clip, media=stored.media)
        if self._footage:
            yield from self._decoded(waiting.values(), self._footage)
            return
        for clip in waiting.values():
            self.failures.setdefault(clip.video, f"The release has no frames for the clip {clip.id}. Give --videos.")

    def _decoded(self, clips: Iterable[Segment], videos: ReleaseFootage) -> Iterator[Segment]:
        for video, own in groupby(clips, lambda clip: clip.video):
            if (footage := videos.find(video)) is None:
                self.failures.setdefault(video, f"The video {video!r} is not in {videos.folder}.")
                continue
            for clip in own:
                try:
                    images = footage.frames(clip.span, _DEFAULTS.frames, shorter_side(_SHORTER_SIDE))
                except SurgLaViError as error:
                    self.failures.setdefault(video, str(error))
                else:
                    yield replace(clip, media=tuple(to_jpeg(image, _DEFAULTS.jpeg_quality) for image in images))
