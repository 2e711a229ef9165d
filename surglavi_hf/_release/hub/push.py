"""Publishing a release: check it, check the destination, commit, verify."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._release.card_file import read_card
from surglavi_hf._release.check.integrity import check_integrity
from surglavi_hf._release.hub.bundle import Payload, make_bundle
from surglavi_hf._release.hub.plan import PENDING, Plan, make_plan
from surglavi_hf._release.hub.remote import Remote, Snapshot
from surglavi_hf._release.manifest import CARD, FORMAT_VERSION, MANIFEST
from surglavi_hf._release.reader import Release
from surglavi_hf._reporter import Reporter
from surglavi_hf._settings import BETA_LICENSE


@dataclass(frozen=True)
class Destination:
    repo_id: str
    tag: str | None = None
    public: bool = False
    unscreened: bool = False
    gated: bool = False
    include: tuple[str, ...] = ()
    with_exports: bool = False


def check_publishable(release: Release, to: Destination) -> None:
    """All that can be known without the network."""
    try:
        validate_repo_id(to.repo_id)
    except HFValidationError as error:
        raise SurgLaViError(str(error)) from error
    if "/" not in to.repo_id:
        raise SurgLaViError(f"Name the repository with its owner, as in your-lab/{to.repo_id}.")
    if to.tag is not None and (not re.fullmatch(r"\w[\w.+-]{0,99}", to.tag, re.ASCII) or to.tag == "main"):
        raise SurgLaViError(f"{to.tag!r} cannot be a tag. Use letters, digits, dots and hyphens, as in v1.0.0.")
    manifest = release.manifest
    if to.with_exports and not manifest.is_own_material:
        raise SurgLaViError("An export of SurgLaVi-β holds frames of other people's videos, so it cannot be pushed.")
    if faults := check_integrity(release):
        raise SurgLaViError(
            "\n".join([f"{release.path} is not fit to publish. Build it again.", *map(str, faults[:10])])
        )
    if not manifest.license:
        raise SurgLaViError("The release states no licence. Build it again with --license, such as cc-by-4.0.")
    licence = manifest.license if manifest.is_own_material else BETA_LICENSE
    if {manifest.license, str(read_card(release.path)[0].get("license"))} != {licence}:
        advice = "Build it again with --license." if manifest.is_own_material else "It cannot be changed."
        raise SurgLaViError(f"The release was built under {licence}, but {CARD} states another licence. {advice}")
    if to.public and manifest.is_own_material and not to.unscreened and (gap := _screening_gap(release, to)):
        raise SurgLaViError(
            f"{gap}, and what is public cannot be taken back. Build with --screen and settle the flags in "
            "`surglavi-hf review`, or add --unscreened to take that on yourself."
        )


def push(release: Release, to: Destination, side_files: Mapping[str, Path], dry_run: bool, reporter: Reporter) -> Plan:
    """`release` has passed `check_publishable`."""
    bundle = make_bundle(release, to.repo_id, to.include, side_files)
    remote = Remote(to.repo_id, reporter)
    with remote.explaining():
        state = remote.snapshot()
        tagged = remote.snapshot(to.tag) if state and to.tag else None
        if tagged and _differences(tagged, bundle):
            raise SurgLaViError(
                f"{to.repo_id} has the tag {to.tag} on another release. Tags never move: choose a new one."
            )
        if state is None and dry_run:
            reporter.note(f"Would create {to.repo_id} as a {'public' if to.public else 'private'} repository.")
        elif state is None:
            make_plan(bundle, None, ())  # refuses what is over the limits, before anything exists
            remote.create(private=not to.public)
            state = remote.current()
        if state:
            _check_visibility(state, to)
        plan = make_plan(bundle, state, _our_files(remote, state) if state else ())
        if state and CARD in plan.changed and MANIFEST not in state.files:
            reporter.warn(f"The repository's {CARD} is replaced by the card. It stays in the history.")
        if dry_run or not state:
            return plan

        if to.gated and not state.gated:
            remote.gate()
            if not remote.current().gated:
                raise SurgLaViError(f"The Hub did not gate {to.repo_id}, so nothing was sent.")
        for commit in plan.commits():
            state = remote.commit(state, commit.add, commit.delete, commit.message)
        if wrong := [*_differences(state, bundle), *(name for name in plan.stale if name in state.files)]:
            raise SurgLaViError(f"After the push, {wrong[0]} in {to.repo_id} does not match the manifest. Push again.")
        if to.tag and not tagged:
            remote.tag(to.tag, state.commit)
            if _differences(remote.current(to.tag), bundle):
                raise SurgLaViError(f"The release is pushed, but someone else has just taken the tag {to.tag}.")
    return plan


def _screening_gap(release: Release, to: Destination) -> str | None:
    screen = release.manifest.screen
    if screen is None:
        return "No privacy screen has run on this release"
    if to.with_exports and not screen.pictures:
        return "The frames of an export have not been screened, as the release was built without --embed-frames"
    unsettled = screen.open_flags + (screen.open_in_removed_text if to.include else 0)
    return f"The privacy screen has flags that are not settled ({unsettled:,})" if unsettled else None


def _check_visibility(state: Snapshot, to: Destination) -> None:
    if state.private and to.public:
        raise SurgLaViError(
            f"{to.repo_id} is private, and making it public would publish its history too. "
            "Push without --public, or to a new repository."
        )
    if not state.private and not to.public:
        raise SurgLaViError(f"{to.repo_id} is public. Add --public if you mean to publish there.")


def _our_files(remote: Remote, state: Snapshot) -> set[str]:
    ours = {MANIFEST}
    for name in (name for name in (MANIFEST, PENDING) if name in state.files):
        listing = remote.read_json(name, state.commit)
        if not isinstance(listing, dict) or listing.get("format_version") not in range(1, FORMAT_VERSION + 1):
            raise SurgLaViError(f"{name} in {remote.id} is damaged, or from a newer surglavi-hf.")
        ours.update(listing.get("files", ()))
    return ours


def _differences(snapshot: Snapshot, bundle: Mapping[str, Payload]) -> list[str]:
    return [name for name, payload in bundle.items() if not snapshot.holds(name, payload)]
