"""Putting an export in place: whole or not at all, and never over a folder of something else."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._files import file_digest, read_versioned, write_text
from surglavi_hf._release.export.frames import FRAME_NAME
from surglavi_hf._reporter import Reporter
from surglavi_hf._version import VERSION

MARKER = "surglavi-export.json"
FORMAT_VERSION = 1


def check_export_destination(out: Path, *inputs: Path) -> None:
    place = out.resolve()
    if Path.cwd().is_relative_to(place) or os.path.ismount(place):
        raise SurgLaViError(f"{out} cannot be replaced while it is in use. Export to a folder inside it, or beside it.")
    if inside := [path for path in inputs if path.resolve().is_relative_to(place)]:
        raise SurgLaViError(f"The export would take the place of {inside[0]}. Give --out another folder.")
    if place.exists() and not place.is_dir():
        raise SurgLaViError(f"{out} is a file. Give --out a folder.")
    if (place / MARKER).exists():
        _written(out)
    elif any(not path.name.startswith(".") for path in place.glob("*")):
        raise SurgLaViError(f"{out} is not empty and is not an export, so it is left alone. Give --out another folder.")


@contextmanager
def replacing_export(out: Path, about: dict[str, str], reporter: Reporter) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `out` if the block ends well. `about` goes into its marker."""
    place = out.resolve()
    staging, previous, lock = (place.with_name(f".{place.name}.{end}") for end in ("next", "replaced", "lock"))
    place.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(lock).acquire(timeout=0)
    except Timeout:
        raise SurgLaViError(f"Another command is writing {out} right now.") from None
    with held:
        try:
            _carry_over(previous, place, reporter)
            check_export_destination(out)
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
            yield staging
            files = {path.name: file_digest(path) for path in sorted(staging.iterdir()) if path.is_file()}
            marker = {"format_version": FORMAT_VERSION, "made_with": f"surglavi-hf {VERSION}", **about, "files": files}
            write_text(staging / MARKER, json.dumps(marker, indent=1) + "\n")
            if place.exists():
                place.rename(previous)
            staging.rename(place)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
            _carry_over(previous, place, reporter)


def _written(folder: Path) -> dict[str, str]:
    files = read_versioned(folder / MARKER, FORMAT_VERSION).get("files")
    if not isinstance(files, dict):
        raise SurgLaViError(f"{folder / MARKER} is damaged: it lists no files.")
    return files


def _carry_over(previous: Path, place: Path, reporter: Reporter) -> None:
    """People train inside an export. Keep what they added or edited. This can be cut off and run again."""
    if not previous.exists():
        return
    if not place.exists():
        previous.rename(place)
        return
    written = _written(previous) if (previous / MARKER).exists() else {}
    for path in [path for path in previous.rglob("*") if path.is_symlink() or not path.is_dir()]:
        name = path.relative_to(previous).as_posix()
        is_as_written = name in written and path.is_file() and file_digest(path) == written[name]
        if name == MARKER or FRAME_NAME.fullmatch(name) or is_as_written:
            continue
        names = (place / f"{name}{f'.edited-{number}' if number else ''}" for number in count())
        target = next(target for target in names if not target.exists())
        target.parent.mkdir(parents=True, exist_ok=True)
        path.rename(target)
        if target.name != path.name:
            reporter.warn(f"{name} was made again. Yours is kept as {target.name}.")
    # The marker goes last: without it, our old files would pass for the user's.
    for path in sorted(previous.iterdir(), key=lambda path: path.name == MARKER):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    previous.rmdir()
