"""Stops a build that would show what the release that it replaces hid."""

import json
from contextlib import suppress
from pathlib import Path

from surglavi_hf._build.decoding import fingerprint
from surglavi_hf._engine.job import Context
from surglavi_hf._engine.work import REPORT, NotCachedError, WorkFolder
from surglavi_hf._media.fingerprint import Prints
from surglavi_hf._records import Video
from surglavi_hf._release.check.copies import footage_copies
from surglavi_hf._release.exposure import lost_protection, refuse_exposure
from surglavi_hf._release.manifest import Manifest
from surglavi_hf._sources.plain_text import tidy


def guard(out: Path, old: Manifest, new: Manifest, work: WorkFolder) -> None:
    old = _with_file_names(old, work) if old.format_version == 1 else old
    refuse_exposure(lost_protection(old, new, _encoded_anew(old, new, work)), str(out))


def _with_file_names(old: Manifest, work: WorkFolder) -> Manifest:
    """Format 1 does not say which ids came from the sheet. The report of its build tells."""
    try:
        stems = {
            name: tidy(Path(path).stem) for name, path in json.loads((work.root / REPORT).read_bytes())["files"].items()
        }
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return old
    videos = [v.model_copy(update={"has_own_id": False}) if stems.get(v.id) == v.id else v for v in old.videos]
    return old.model_copy(update={"videos": videos})


def _encoded_anew(old: Manifest, new: Manifest, work: WorkFolder) -> dict[str, str]:
    """By new id, the old id of each video that has both another name and another file, but the same footage."""
    gone, come = _only_in(old, new), _only_in(new, old)
    if not gone or not come:
        return {}
    cache_only, found = Context(WorkFolder(work.root, look_only=True)), list[tuple[str, Prints]]()
    for name, digest in (gone | come).items():
        with suppress(NotCachedError):
            found.append((name, fingerprint(Video(name, Path(name), digest=digest), cache_only)))
    return {c.second: c.first for c in footage_copies(found) if c.first in gone and c.second in come}


def _only_in(manifest: Manifest, other: Manifest) -> dict[str, str]:
    known = {key for video in other.videos for key in (video.id, video.sha256)}
    return {v.id: v.sha256 for v in manifest.videos if v.sha256 and v.id not in known and v.sha256 not in known}
