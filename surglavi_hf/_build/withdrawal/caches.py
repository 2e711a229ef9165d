"""Erasing videos from a work folder, and from the Builders' Arrow caches."""

import json
import shutil
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from filelock import FileLock

from surglavi_hf._build.withdrawal.register import REGISTER, read_register, register_lock, write_register
from surglavi_hf._build.withdrawal.replies import listed_replies
from surglavi_hf._build.withdrawal.traces import Erasure, Traces, read_json, scrub_json
from surglavi_hf._engine.work import MARKER, REPLIES_USED, REPORT, NotCachedError, WorkFolder
from surglavi_hf._errors import SurgLaViError
from surglavi_hf._files import PARTIAL_SUFFIX, value_digest, write_text

_SPLITS = "splits.json"


def work_erasures(root: Path, traces: Traces, kept_digests: Collection[str]) -> Iterator[Erasure]:
    work = WorkFolder(root, look_only=True)
    # An import has no digest. Its hooks' answers are kept by the video's id, or by the digest of a downloaded file.
    homes = traces.digests | set(map(value_digest, traces.names)) | (_cached_digests(work, traces) - set(kept_digests))
    folders = [folder for folder in map(work.folder_of, sorted(homes)) if folder.exists()]
    if replies := _replies_of_no_other(root, folders):
        yield Erasure(root / "replies", f"{len(replies):,} replies of the language model", partial(_unlink, replies))
    for folder in folders:
        yield Erasure(folder, "its cached text and frames", partial(shutil.rmtree, folder))
    if any((root / "builder").glob("*")):
        yield Erasure(root / "builder", "the whole Builder cache", partial(shutil.rmtree, root / "builder"))
    yield from arrow_erasures(root)
    yield Erasure(root, "its names in the report, the splits and the register", partial(_forget, root, traces))


def arrow_erasures(folder: Path) -> Iterator[Erasure]:
    """Of a `cache_dir`, which may hold other datasets, only the folders that our Builders made."""
    for prepared in map(Path, read_register(folder).arrow_folders):
        for path in (prepared, prepared.with_name(f"{prepared.name}.incomplete")):
            if any(path.glob("*.arrow")):
                yield Erasure(path, "a Builder's prepared rows", partial(shutil.rmtree, path))


def unregister(folder: Path, traces: Traces) -> None:
    if (folder / REGISTER).exists():
        with register_lock(folder):
            register = read_register(folder)
            register.videos = [taken for taken in register.videos if taken.footage not in traces.digests | traces.names]
            write_register(folder, register)


def delete_unfinished(folder: Path) -> None:
    """What killed writes left directly in the folder."""
    _unlink(list(folder.glob(f".*{PARTIAL_SUFFIX}")))


def _cached_digests(work: WorkFolder, traces: Traces) -> set[str]:
    digests = set()
    for path in traces.paths:
        try:
            digests.add(work.digest_of(Path(path)))
        except (NotCachedError, SurgLaViError):
            continue
    return digests


def _replies_of_no_other(root: Path, folders: list[Path]) -> list[Path]:
    """A reply's name does not tell its video. So only those stay that another video is known to have asked for."""
    lists = (path for path in root.glob(f"videos/*/{REPLIES_USED}") if path.parent not in folders)
    needed = {name for path in lists for name in listed_replies(path)}
    return [path for path in root.glob("replies/*") if path.name not in needed]


def _forget(root: Path, traces: Traces) -> None:
    _unlink(
        [
            path
            for path in root.glob("digests/*.json")
            if path.read_text("ascii", "replace").strip('"') in traces.digests
        ]
    )
    delete_unfinished(root)
    if (root / _SPLITS).exists():
        _forget_in_splits(root, traces)
    if (root / REPORT).exists():
        report, files = read_json(root / REPORT), {Path(path).name for path in traces.paths}
        report["failures"] = [
            failure
            for failure in report.get("failures", ())
            if failure["file"] not in traces.names
            and not any(name in json.dumps(failure, ensure_ascii=False) for name in files)
        ]
        write_text(root / REPORT, json.dumps(report, indent=1))
    for path in root.glob("*.json"):
        if path.name not in (MARKER, REGISTER, _SPLITS):
            scrub_json(path, traces)
    unregister(root, traces)


def _forget_in_splits(root: Path, traces: Traces) -> None:
    """The other videos are held in place by their own ids and digests, so a group that none of them has can go."""
    others = [taken for taken in read_register(root).videos if taken.footage not in traces.digests | traces.names]
    groups = {f"group:{taken.group}" for taken in others if taken.group}
    theirs = {f"id:{name}" for name in traces.names} | {f"sha256:{digest}" for digest in traces.digests}
    with FileLock(root / f"{_SPLITS}.lock"):
        saved = read_json(root / _SPLITS)
        for draw in saved.get("draws", ()):
            draw["splits"] = {
                key: split
                for key, split in draw["splits"].items()
                if key not in theirs and (key in groups or not key.startswith("group:"))
            }
        write_text(root / _SPLITS, json.dumps(saved, indent=1))


def _unlink(paths: list[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
