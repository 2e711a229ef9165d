"""Putting a release in place: whole or not at all, and never over a folder of something else."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._files import file_digest
from surglavi_hf._release.manifest import CARD, MANIFEST, Manifest, read_manifest
from surglavi_hf._reporter import Reporter

_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def check_destination(out: Path, *inputs: Path) -> Manifest | None:
    """Refuse, before any work is done, a place that a release must not take. Return the release that is there."""
    place = out.resolve()
    if Path.cwd().is_relative_to(place) or os.path.ismount(place):
        raise SurgLaViError(
            f"{out} cannot be replaced while it is in use. Give --out a folder inside it, or beside it."
        )
    for path in inputs:
        if path.resolve().is_relative_to(place):
            raise SurgLaViError(f"{path} lies inside {out}, which is to be published. Keep the two apart.")
    if not place.exists():
        return read_manifest(_previous(place)) if (_previous(place) / MANIFEST).exists() else None
    if not place.is_dir():
        raise SurgLaViError(f"{out} is a file. Give --out a folder.")
    if (place / MANIFEST).exists():
        return read_manifest(out)
    if {path.name for path in place.iterdir()} - _LITTER:
        raise SurgLaViError(f"{out} is not empty and is not a release, so it is left alone. Give --out another folder.")
    return None


@contextmanager
def replacing(out: Path, reporter: Reporter) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `out` if the block ends well. The user's own files carry over."""
    place = out.resolve()
    staging, previous = place.with_name(f".{place.name}.next"), _previous(place)
    place.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(place.with_name(f".{place.name}.lock")).acquire(timeout=0)
    except Timeout:
        raise SurgLaViError(f"Another build is writing {out} right now.") from None
    with lock:
        _settle(previous, place, reporter)
        check_destination(out)
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            yield staging
            if place.exists():
                place.rename(previous)
            staging.rename(place)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
            _settle(previous, place, reporter)


def _previous(place: Path) -> Path:
    return place.with_name(f".{place.name}.previous")


def _settle(previous: Path, place: Path, reporter: Reporter) -> None:
    """Finish or undo a swap. It can be cut off at any point and run again."""
    if not previous.exists():
        return
    if not place.exists():
        previous.rename(place)
        return
    if (previous / MANIFEST).exists():
        old = read_manifest(previous)
        if (previous / CARD).exists() and file_digest(previous / CARD) != old.card_sha256:
            kept = _unused(place / "README.edited.md")
            (previous / CARD).rename(kept)
            reporter.warn(f"The card was made again. Your edited one is kept as {kept.name}.")
        for name in (*old.files, CARD, MANIFEST):
            (previous / name).unlink(missing_ok=True)
    _move_into(previous, place)


def _move_into(source: Path, target: Path) -> None:
    for path in source.iterdir():
        if path.is_dir() and not path.is_symlink() and ((target / path.name).is_dir() or _holds_no_file(path)):
            _move_into(path, target / path.name)
        else:
            target.mkdir(parents=True, exist_ok=True)
            path.rename(_unused(target / path.name))
    source.rmdir()


def _holds_no_file(folder: Path) -> bool:
    return all(path.is_dir() for path in folder.rglob("*"))


def _unused(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in count(1))
    return next(name for name in names if not name.exists())
