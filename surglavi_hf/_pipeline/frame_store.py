"""A video's JPEGs in the work folder, in zip files that are added to the folder and never changed."""

import json
import zipfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Protocol

from surglavi_hf._files import atomic_file, value_digest
from surglavi_hf._media.frames import read_frames
from surglavi_hf._media.picture import contrast, to_jpeg
from surglavi_hf._pipeline.work import WorkFolder
from surglavi_hf._reporter import SetDone

_INDEX = "contrast.json"


class ReadJpeg(Protocol):
    def __call__(self, time: int) -> bytes: ...


class FrameStore:
    def __init__(self, work: WorkFolder, video_digest: str, quality: int, max_size: int | None) -> None:
        self._work, self._quality, self._max_size = work, quality, max_size
        self._prefix = work.entry(video_digest, "frames", [quality, max_size]).with_suffix("")

    def fill(self, video: Path, times: Collection[int], set_done: SetDone) -> dict[int, float | None]:
        """Decode the frames not yet stored. Return each frame's contrast, or None for one that does not decode."""
        known = {time: value for _, index in self._packs() for time, value in index.items()}
        if missing := sorted(set(times) - set(known)):
            self._work.require_writable()
            pack = self._prefix.with_name(f"{self._prefix.name}-{value_digest(missing)[:12]}.zip")
            with atomic_file(pack) as partial, zipfile.ZipFile(partial, "w") as archive:
                for time, image in read_frames(video, missing):
                    known[time] = None if image is None else contrast(image)
                    if image is not None:
                        archive.writestr(_name(time), to_jpeg(image, self._quality, self._max_size))
                        set_done(time)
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


def _name(time: int) -> str:
    return f"{time:09}.jpg"
