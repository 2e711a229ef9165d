"""What the requests share."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

from surglavi_hf._engine.work import work_folder_of
from surglavi_hf._errors import SurgLaViError
from surglavi_hf._review.desk import Desk
from surglavi_hf._review.footage import Pictures
from surglavi_hf._sources.locate import VideoFinder


class Site:
    def __init__(self, release: Path, videos: Path | None = None, work: Path | None = None) -> None:
        if work and not work.is_dir():
            raise SurgLaViError(f"{work} is not a work folder.")
        self._desk, self._lock = Desk(release), Lock()
        self._finder = VideoFinder(videos, self._desk.catalogue.release.manifest.encoding) if videos else None
        self._work = work or work_folder_of(release)
        self._arguments = [str(release.absolute())]
        for option, folder in (("--videos", videos), ("--work", work)):
            self._arguments += [option, str(folder.absolute())] if folder else []
        self.footage = Pictures(self._desk.catalogue.release, self._finder, self._work)

    @contextmanager
    def desk(self) -> Iterator[Desk]:
        with self._lock:
            self._desk.refresh()
            if self.footage.release is not self._desk.catalogue.release:
                self.footage = Pictures(self._desk.catalogue.release, self._finder, self._work)
            yield self._desk

    def command(self, port: str) -> str:
        """What starts this review again, from any folder, at the address that the page has."""
        return shlex.join(["surglavi-hf", "review", *self._arguments, "--port", port])
