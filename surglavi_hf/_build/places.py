"""Which release a work folder has served, so that a Builder that is given no release still finds its review."""

import json
from pathlib import Path

from filelock import FileLock

from surglavi_hf._engine.work import WorkFolder
from surglavi_hf._files import read_versioned, value_digest, write_text
from surglavi_hf._release.manifest import MANIFEST

_FILE = "releases.json"
_FORMAT_VERSION = 1


def note_release(work: WorkFolder, kind: str, source: Path, out: Path) -> None:
    with FileLock(work.root / f"{_FILE}.lock"):
        releases = _read(work) | {_key(kind, source): str(out.resolve())}
        write_text(work.root / _FILE, json.dumps({"format_version": _FORMAT_VERSION, "releases": releases}, indent=1))


def last_release(work: WorkFolder, kind: str, source: Path) -> Path | None:
    """The one last written from this source, or else the one that the work folder is named after."""
    noted = _read(work).get(_key(kind, source))
    places = [Path(noted)] if noted else []
    places += [work.root.with_suffix("")] if work.root.suffix == ".work" else []
    return next((place for place in places if (place / MANIFEST).exists()), Path(noted) if noted else None)


def releases_of(work: Path) -> list[Path]:
    return [Path(release) for release in _read(WorkFolder(work)).values()]


def _key(kind: str, source: Path) -> str:
    return value_digest(kind, str(source.resolve()))[:16]


def _read(work: WorkFolder) -> dict[str, str]:
    path = work.root / _FILE
    return read_versioned(path, _FORMAT_VERSION).get("releases", {}) if path.exists() else {}
