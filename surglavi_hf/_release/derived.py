"""Where on this machine copies of a release's text and frames were put, so that a withdrawal can reach them.

The lists hold paths, so none is in a release. A release's own is RELEASE.review/derived.json. `shrink` knows no
release, so its folders are listed in the user's cache, with the folder of videos that each was made from.
"""

import os
from pathlib import Path
from typing import Literal

import huggingface_hub
from filelock import FileLock
from pydantic import BaseModel

from surglavi_hf._errors import NewerFormatError, SurgLaViError
from surglavi_hf._files import read_versioned, write_text
from surglavi_hf._release.reader import StoredRelease
from surglavi_hf._release.review_folder import review_folder_of
from surglavi_hf._reporter import Reporter
from surglavi_hf._settings import parse_settings

DerivedKind = Literal["export", "small copies", "index", "training run", "work folder", "release"]

_LIST, _FORMAT_VERSION = "derived.json", 1
MARKERS: dict[DerivedKind, str] = {
    "export": "surglavi-export.json",
    "small copies": "surglavi-small.json",
    "index": "surglavi-index.json",
    "training run": "surglavi-run.json",
    "work folder": "surglavi-work.json",
    "release": "surglavi.json",
}


class Derived(BaseModel):
    kind: DerivedKind
    path: Path
    relative: str | None = None
    """From the list's own folder, for when the two have been moved together."""
    videos: Path | None = None
    """The folder that its frames were taken from."""


class _List(BaseModel):
    format_version: int = _FORMAT_VERSION
    folders: list[Derived] = []


def record_derived(
    release: StoredRelease, kind: DerivedKind, folder: Path, videos: Path | None, reporter: Reporter
) -> None:
    """Call it before the folder is written. `videos` is listed too, if it holds small copies."""
    if release.repo_id:
        return
    entries = [Derived(kind=kind, path=folder.resolve(), videos=videos and videos.resolve())]
    if videos and (videos / MARKERS["small copies"]).exists():
        entries.append(Derived(kind="small copies", path=videos.resolve()))
    _add(review_folder_of(release.path) / _LIST, entries, reporter)


def record_work_folder(release: Path, work: Path, reporter: Reporter) -> None:
    _add(review_folder_of(release) / _LIST, [Derived(kind="work folder", path=work)], reporter)


def record_small_copies(videos: Path, folder: Path, reporter: Reporter) -> None:
    _add(_users_list(), [Derived(kind="small copies", path=folder.resolve(), videos=videos.resolve())], reporter)


def derived_folders(release: Path) -> tuple[list[Derived], list[Derived]]:
    """What was made from the release: the folders that are still there, and those that were moved or deleted."""
    listing = review_folder_of(release) / _LIST
    found, gone = {}, []
    for entry in _read(listing).folders:
        places = [entry.path, *([(listing.parent / entry.relative).resolve()] if entry.relative else [])]
        # Where a whole project was copied, the list that came along speaks of the copies.
        if place := next((place for place in reversed(places) if (place / MARKERS[entry.kind]).exists()), None):
            found[place] = entry.model_copy(update={"path": place})
        else:
            gone.append(entry)
    return list(found.values()), gone


def small_copy_folders() -> list[Derived]:
    """Those that `shrink` has made for this user, and that are still there."""
    return [entry for entry in _read(_users_list()).folders if (entry.path / MARKERS[entry.kind]).exists()]


def _users_list() -> Path:
    return huggingface_hub.cached_assets_path("surglavi-hf", "small-copies") / _LIST


def _read(listing: Path) -> _List:
    if not listing.exists():
        return _List()
    try:
        return parse_settings(_List, read_versioned(listing, _FORMAT_VERSION), f"{listing} is damaged")
    except NewerFormatError:
        raise
    except SurgLaViError as error:
        raise SurgLaViError(f"{error} Delete it to go on; the folders that it lists are then forgotten.") from error


def _add(listing: Path, entries: list[Derived], reporter: Reporter) -> None:
    """A release that is shared read-only can still be exported."""
    try:
        listing.parent.mkdir(exist_ok=True)
        with FileLock(listing.with_name(f".{_LIST}.lock")):
            known = {(entry.kind, entry.path, entry.videos): entry for entry in _read(listing).folders}
            for entry in entries:
                same_drive = entry.path.drive == listing.drive
                entry.relative = os.path.relpath(entry.path, listing.parent) if same_drive else None
                known[entry.kind, entry.path, entry.videos] = entry
            write_text(listing, _List(folders=list(known.values())).model_dump_json(indent=1) + "\n")
    except OSError as error:
        reporter.warn(
            f"{listing} cannot be written ({error.strerror}), so a withdrawal will not find {entries[0].path}."
        )
