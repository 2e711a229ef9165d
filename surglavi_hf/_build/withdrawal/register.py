"""register.json: each video that builds have taken, under each name that it had, and where they wrote.

The work folder has one, and so has the review folder, which outlasts it. Neither is ever published.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from surglavi_hf._errors import NewerFormatError, SurgLaViError
from surglavi_hf._files import read_versioned, write_text
from surglavi_hf._parts import parts_of
from surglavi_hf._settings import parse_settings

REGISTER = "register.json"
_FORMAT_VERSION = 1


class Registered(BaseModel):
    """A video as one build saw it."""

    video: str
    digest: str | None = None
    youtube_id: str | None = None
    path: str | None = None
    group: str | None = None
    transcript: str | None = None
    """SHA-256 of the transcript's file."""
    rows: list[str] = []
    """The ids of imported rows, if they do not start with the video's."""

    @property
    def files(self) -> list[Path]:
        """A recording may lie in several."""
        return parts_of(Path(self.path)) if self.path else []

    @property
    def footage(self) -> str:
        """What it is known by through all its names."""
        return self.digest or self.youtube_id or self.video


class Register(BaseModel):
    format_version: int
    videos: list[Registered] = []
    """The latest last."""
    arrow_folders: list[str] = []
    """What Builders have prepared under a `cache_dir`."""
    releases: dict[str, str] = {}
    """In a work folder: for each source, the release last written, so that a Builder finds its review."""


def read_register(folder: Path) -> Register:
    path = folder / REGISTER
    if not path.exists():
        return Register(format_version=_FORMAT_VERSION)
    try:
        return parse_settings(Register, read_versioned(path, _FORMAT_VERSION), f"{path} is damaged")
    except NewerFormatError:
        raise
    except SurgLaViError as error:
        raise SurgLaViError(
            f"{error} Delete it to go on. A withdrawal then knows videos only by the names of later builds."
        ) from error


def add_to_register(
    folder: Path,
    videos: Iterable[Registered] = (),
    arrow_folders: Iterable[str] = (),
    releases: Mapping[str, str] | None = None,
) -> None:
    folder.mkdir(exist_ok=True)
    with register_lock(folder):
        known = read_register(folder)
        latest: dict[object, Registered] = {}
        for entry in (*known.videos, *videos):
            key = entry.footage, entry.video, entry.path, entry.group
            latest.pop(key, None)
            latest[key] = entry
        arrow = sorted({*known.arrow_folders, *arrow_folders})
        register = Register(
            format_version=_FORMAT_VERSION,
            videos=list(latest.values()),
            arrow_folders=arrow,
            releases={**known.releases, **(releases or {})},
        )
        if register != known:
            write_register(folder, register)


def located(path: Path) -> Path:
    """Absolute. If the file is a link, it keeps the name that the user knows it by."""
    return path.parent.resolve() / path.name


def write_register(folder: Path, register: Register) -> None:
    write_text(folder / REGISTER, register.model_dump_json(exclude_defaults=True) + "\n")


def register_lock(folder: Path) -> FileLock:
    return FileLock(folder / f".{REGISTER}.lock")
