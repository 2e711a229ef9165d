"""What reviewers have taken out since a release was built, and what it therefore still shows."""

from pathlib import Path

from surglavi_hf._release.flags import Flag
from surglavi_hf._release.manifest import Manifest
from surglavi_hf._release.review_folder import Review, is_edited, read_review, review_folder_of


def unbuilt_decisions(release: Path, manifest: Manifest) -> str | None:
    """A message, if there are any."""
    review = _review_of(release, manifest)
    counts = {
        "confirmed privacy flags": _flags_shown(review, manifest),
        "rejections and corrections": _newer_changes(review, manifest),
    }
    listed = ", ".join(f"{what} ({count:,})" for what, count in counts.items() if count)
    return (
        f"{release} still shows what was removed in review since its build: {listed}. Build it again."
        if listed
        else None
    )


def unbuilt_flags(release: Path, manifest: Manifest) -> int:
    return _flags_shown(_review_of(release, manifest), manifest)


def _review_of(release: Path, manifest: Manifest) -> Review:
    """No build applies one to a selection or a merge."""
    return Review() if manifest.parts else read_review(review_folder_of(release))


def _flags_shown(review: Review, manifest: Manifest) -> int:
    return sum(review.flags.get(flag.id) == "confirmed" and _is_shown(flag, manifest) for flag in review.found)


def _is_shown(flag: Flag, manifest: Manifest) -> bool:
    videos = [v for v in manifest.videos if (v.sha256 == flag.footage if flag.footage else v.id == flag.video)]
    if manifest.format_version == 1 or not flag.key:  # then the manifest does not list it
        return bool(videos) and flag.state != "removed"
    return any(flag.key not in (hidden.key for hidden in video.hidden) for video in videos)


def _newer_changes(review: Review, manifest: Manifest) -> int:
    if manifest.review and not manifest.review_log:  # format 1 does not say where the log ended
        return 0
    built = manifest.review_log.entries if manifest.review_log else 0
    latest = {(entry.row, entry.number): entry for entry in review.entries[built:]}.values()
    decisions = (entry.decision for entry in latest if entry.decision)
    return sum(d.verdict == "rejected" or is_edited(d) for d in decisions) + sum(bool(e.correction) for e in latest)
