"""Where on this machine copies of a release's text and frames were put, so that a withdrawal can reach them.

The lists hold paths, so none is in a release. A release's own is RELEASE.review/derived.json. A work folder lists the
releases and prepared rows that were made with it. `shrink` knows no release, so its folders are listed in the user's
cache, with the folder of videos that each was made from.
"""

import os
from pathlib import Path
from typing import Literal

import huggingface_hub
from filelock import FileLock
from pydantic import BaseModel

from surglavi_hf._files import write_text
from surglavi_hf._release.reader import StoredRelease
from surglavi_hf._release.review_folder import review_folder_of
from surglavi_hf._release.stored_json import read_stored
from surglavi_hf._reporter import Reporter

DerivedKind = Literal["export", "small copies", "index", "training run", "work folder", "release", "prepared rows"]

LIST, _FORMAT_VERSION = "derived.json", 1
MARKERS: dict[DerivedKind, str] = {
    "export": "surglavi-export.json",
    "small copies": "surglavi-small.json",
    "index": "surglavi-index.json",
    "training run": "surglavi-run.json",
    "work folder": "surglavi-work.json",
    "release": "surglavi.json",
    "prepared rows": "dataset_info.json",
}


class Derived(BaseModel):
    kind: DerivedKind
    path: Path
    relative: str | None = None
    """From the list's own folder, for when the two have been moved together."""
    videos: Path | None = None
    """The folder that its frames were taken from."""
    source: str | None = None
    """Of a release, a digest of the path that it was built from. The path itself may name a patient."""
    layout: str | None = None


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
    record_folders(review_folder_of(release.path), entries, reporter)


def record_small_copies(videos: Path, folder: Path, reporter: Reporter) -> None:
    entry = Derived(kind="small copies", path=folder.resolve(), videos=videos.resolve())
    record_folders(_users_folder(), [entry], reporter)


def record_folders(home: Path, entries: list[Derived], reporter: Reporter) -> None:
    """A release that is shared read-only can still be exported."""
    listing = home / LIST
    try:
        home.mkdir(exist_ok=True)
        with FileLock(home / f".{LIST}.lock"):
            new = {(entry.kind, entry.path, entry.videos): entry for entry in entries}
            for entry in entries:
                entry.relative = os.path.relpath(entry.path, home) if entry.path.drive == home.drive else None
            others = [entry for entry in _read(listing).folders if (entry.kind, entry.path, entry.videos) not in new]
            text = _List(folders=[*others, *new.values()]).model_dump_json(indent=1, exclude_none=True)
            write_text(listing, text + "\n")
    except OSError as error:
        reporter.warn(
            f"{listing} cannot be written ({error.strerror}), so a withdrawal will not find {entries[0].path}."
        )


def recorded_folders(home: Path) -> tuple[list[Derived], list[Derived]]:
    """What a review or work folder lists, the latest last: those still there, and those moved or deleted."""
    found, gone = {}, []
    for entry in _read(home / LIST).folders:
        places = [entry.path, *([(home / entry.relative).resolve()] if entry.relative else [])]
        # Where a whole project was copied, the list that came along speaks of the copies.
        if place := next((place for place in reversed(places) if (place / MARKERS[entry.kind]).exists()), None):
            found[place] = entry.model_copy(update={"path": place})
        else:
            gone.append(entry)
    return list(found.values()), gone


def small_copy_folders() -> list[Derived]:
    """Those that `shrink` has made for this user, and that are still there."""
    return recorded_folders(_users_folder())[0]


def _users_folder() -> Path:
    return huggingface_hub.cached_assets_path("surglavi-hf", "small-copies")


def _read(listing: Path) -> _List:
    remedy = "Delete it to go on; the folders that it lists are then forgotten."
    return read_stored(_List, listing, _FORMAT_VERSION, remedy) if listing.exists() else _List()
