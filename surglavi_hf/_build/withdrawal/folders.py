"""Which folders belong together: a release, its work folders, and what was made from it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from surglavi_hf._build.withdrawal.keys import read_json
from surglavi_hf._build.withdrawal.register import add_to_register, read_register
from surglavi_hf._engine.work import WorkFolder, work_folder_of
from surglavi_hf._errors import SurgLaViError
from surglavi_hf._files import value_digest
from surglavi_hf._release.derived import MARKERS, Derived, DerivedKind, derived_folders, record_work_folder
from surglavi_hf._release.manifest import MANIFEST, Manifest
from surglavi_hf._release.review_folder import review_folder_of
from surglavi_hf._release.tombstones import read_tombstones, save_tombstones
from surglavi_hf._reporter import Reporter


@dataclass(frozen=True)
class Folders:
    found: list[Derived]
    gone: list[Derived] = field(default_factory=list)
    """Recorded, but since moved or deleted."""

    def of(self, kind: DerivedKind) -> list[Path]:
        return [place.path for place in self.found if place.kind == kind]


def note_build(out: Path, manifest: Manifest, source: Path, work: WorkFolder, reporter: Reporter) -> None:
    """Tell the review folder where the build's work lies and which videos it took, and share the tombstones."""
    review, register = review_folder_of(out), read_register(work.root)
    add_to_register(work.root, releases={_key(manifest.kind, source): str(out.resolve())})
    record_work_folder(out, work.root, reporter)
    latest = {entry.footage: entry for entry in register.videos}
    by_name = {(entry.footage, entry.video): entry for entry in register.videos}
    released = []
    for video in manifest.videos:
        footage = video.sha256 or video.youtube_id or video.id
        if entry := by_name.get((footage, video.id)) or latest.get(footage):
            released += [entry, entry.model_copy(update={"video": video.id})]  # the privacy screen may have renamed it
    add_to_register(review, released, register.arrow_folders)
    tombstones = read_tombstones(work.root, review)
    save_tombstones(review, tombstones)
    save_tombstones(work.root, tombstones)


def last_release(work: WorkFolder, kind: str, source: Path) -> Path | None:
    """The one last written from this source, or else the one that the work folder is named after."""
    noted = read_register(work.root).releases.get(_key(kind, source))
    places = [Path(noted)] if noted else []
    places += [work.root.with_suffix("")] if work.root.suffix == ".work" else []
    return next((place for place in places if (place / MANIFEST).exists()), Path(noted) if noted else None)


def find_folders(release: Path, manifest: Manifest | None, given: Sequence[Path]) -> Folders:
    """Those on record, those given, the default work folder, and exports beside the release that no record lists."""
    found, gone = derived_folders(release)
    more = list(map(_recognised, given))
    if ((default := work_folder_of(release)) / MARKERS["work folder"]).exists():
        more.append(Derived(kind="work folder", path=default))
    digests = {config.digest for config in manifest.configs.values()} if manifest else set()
    for marker in release.resolve().parent.glob(f"*/{MARKERS['export']}"):
        with suppress(SurgLaViError, OSError, AttributeError):
            if read_json(marker).get("digest") in digests:
                more.append(Derived(kind="export", path=marker.parent))
    by_path = {place.path: place for place in (*more, *found)}
    return Folders(list(by_path.values()), [place for place in gone if place.path not in by_path])


def _key(kind: str, source: Path) -> str:
    return value_digest(kind, str(source.resolve()))[:16]


def _recognised(folder: Path) -> Derived:
    for kind, marker in MARKERS.items():
        if (folder / marker).exists():
            return Derived(kind=kind, path=folder.resolve())
    problem = "was not made by surglavi-hf, so it is left alone" if folder.exists() else "does not exist"
    raise SurgLaViError(f"{folder} {problem}. Name a work folder, an export, a folder of small copies or an index.")
