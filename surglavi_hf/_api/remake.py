"""Writing a selection or a merge, with the guards of any release."""

from collections.abc import Callable, Sequence
from pathlib import Path

from surglavi_hf._release.derived import record_derived
from surglavi_hf._release.draft import Draft
from surglavi_hf._release.exposure import lost_protection, refuse_exposure
from surglavi_hf._release.folder import check_destination
from surglavi_hf._release.reader import StoredRelease
from surglavi_hf._release.review_folder import review_folder_of
from surglavi_hf._release.splits import TRAIN, VALIDATION
from surglavi_hf._release.tombstones import read_tombstones, save_tombstones
from surglavi_hf._release.write import write_release
from surglavi_hf._reporter import Reporter


def write_remade(
    sources: Sequence[StoredRelease],
    make: Callable[[Callable[[str], bool]], Draft],
    out: Path,
    allow_exposure: bool,
    reporter: Reporter,
) -> None:
    """`make` gets a test of whether a video has been withdrawn, from a source or from an earlier release at `out`."""
    replaced = check_destination(out, *(source.path for source in sources))
    for source in sources:
        source.require_withdrawals_done()
    tombstones = read_tombstones(review_folder_of(out), *(review_folder_of(s.path) for s in sources if not s.repo_id))
    draft = make(lambda footage: any(tombstone.is_of(footage) for tombstone in tombstones))
    known = {tombstone.id for tombstone in tombstones}
    if unknown := {name for s in sources for name in set(draft.manifest.withdrawn) - known - set(s.manifest.withdrawn)}:
        reporter.warn(
            f"Videos that were withdrawn from one release, and cannot be looked for in the others: {len(unknown):,}. "
            "That needs the release's folder, with the folder beside it that ends in .review."
        )
    draft.manifest.withdrawn = sorted({*draft.manifest.withdrawn, *known})
    if replaced and not allow_exposure:
        refuse_exposure(lost_protection(replaced, draft.manifest), str(out))
    save_tombstones(review_folder_of(out), tombstones)
    for source in sources:
        record_derived(source, "release", out, None, reporter)
    write_release(draft, out, reporter)
    before = {video.split for source in sources for video in source.manifest.videos if video.rows}
    for split in {TRAIN, VALIDATION} & before - {video.split for video in draft.manifest.videos if video.rows}:
        reporter.warn(f"{out} has no {split} split: none of its videos is in one.")
