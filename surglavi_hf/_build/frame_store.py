"""A video's JPEGs in the work folder, in zip files that are added to the folder and never changed."""

import json
import zipfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from surglavi_hf._files import atomic_file, value_digest
from surglavi_hf._media.picture import contrast, to_jpeg
from surglavi_hf._build.decoding import decode
from surglavi_hf._engine.job import Context
from surglavi_hf._build.narration import probe
from surglavi_hf._records import Video
from surglavi_hf._settings import VideoSettings

_INDEX = "contrast.json"


class ReadJpeg(Protocol):
    def __call__(self, time: int) -> bytes: ...


class FrameStore:
    def __init__(self, video: Video, context: Context, settings: VideoSettings) -> None:
        self._video, self._context, self._settings = video, context, settings
        self.inputs = settings.jpeg_quality, settings.max_size, video.edits.masks
        self._prefix = context.work.entry(probe(video, context).digest, "frames", self.inputs).with_suffix("")

    def fill(self, times: Collection[int]) -> dict[int, float | None]:
        """Decode the frames not yet stored. Return each frame's contrast, or None for one that does not decode."""
        known = {time: value for _, index in self._packs() for time, value in index.items()}
        if missing := sorted(set(times) - set(known)):
            self._context.work.require_writable()
            pack = self._prefix.with_name(f"{self._prefix.name}-{value_digest(missing)[:12]}.zip")
            with atomic_file(pack) as partial, zipfile.ZipFile(partial, "w") as archive:
                for time, image in decode(self._video, self._context, missing):
                    known[time] = None if image is None else contrast(image)
                    if image is not None:
                        jpeg = to_jpeg(image, self._settings.jpeg_quality, self._settings.max_size)
                        archive.writestr(_name(time), jpeg)
                archive.writestr(_INDEX, json.dumps({time: known[time] for time in missing}))
        return {time: known[time] for time in times}

    @contextmanager
    def reader(self) -> Iterator[ReadJpeg]:
        with ExitStack() as stack:
            packs = [(stack.enter_context(zipfile.ZipFile(pack)), index) for pack, index in self._packs()]
            homes = {time: archive for archive, index in packs for time in index}
            yield lambda time: homes[time].read(_name(time))

    def _packs(self) -> Iterator[tuple[Path, dict[int, float | None]]]:
        for pack in sorted(self._prefix.parent.glob(f"{self._prefix.name}-*.zip")):
            with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(pack) as archive:  # if damaged, made again
                yield pack, {int(time): value for time, value in json.loads(archive.read(_INDEX)).items()}


@dataclass(frozen=True)
class StoreFrames:
    settings: VideoSettings
    times: tuple[int, ...]

    def __call__(self, video: Video, context: Context) -> dict[int, float | None]:
        return FrameStore(video, context, self.settings).fill(self.times)


def _name(time: int) -> str:
    return f"{time:09}.jpg"
