"""Making a video's tombstone from what is at hand, and finding its copies in the release."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL import Image

from surglavi_hf._build.withdrawal.admission import image_mark
from surglavi_hf._build.withdrawal.keys import read_json
from surglavi_hf._build.withdrawal.register import Registered
from surglavi_hf._engine.work import WorkFolder
from surglavi_hf._errors import SurgLaViError
from surglavi_hf._files import file_digest
from surglavi_hf._media.fingerprint import Prints, frame_hash, print_times
from surglavi_hf._media.frames import read_frames
from surglavi_hf._media.timeline import read_timeline
from surglavi_hf._parts import parts_of
from surglavi_hf._release.check.copies import Copy, footage_copies
from surglavi_hf._release.layout import Row
from surglavi_hf._release.reader import StoredRelease
from surglavi_hf._release.tombstones import Tombstone


def make_tombstone(history: Sequence[Registered], release: StoredRelease | None, works: Sequence[Path]) -> Tombstone:
    """`history` has each build's entry for one piece of footage, the release's last."""
    latest, tombstone = history[-1], Tombstone()
    entries = release.manifest.videos if release else []
    names = {v.id for v in entries if (v.sha256 or v.youtube_id or v.id) == latest.footage}
    if not latest.digest:
        tombstone.import_key = tombstone.mark(latest.footage)
        if release and release.manifest.origin == "jsonl":
            rows = list(rows_of(release, release.layout.images_config, names))
            tombstone.texts = sorted({tombstone.mark(row["narration"] or "") for row in rows})
            tombstone.images = sorted({image_mark(tombstone, i["bytes"]) for row in rows for i in row["images"]})
        return tombstone
    tombstone.digests = [latest.digest]
    tombstone.transcript = next((entry.transcript for entry in reversed(history) if entry.transcript), None)
    tombstone.duration = (_cached(works, latest.digest, "probe") or {}).get("duration")
    prints = cached_prints(works, latest.digest)
    for path in {Path(entry.path) for entry in history if entry.path}:
        with suppress(OSError, SurgLaViError):  # the videos need not be at hand
            parts = parts_of(path)
            if (prints is None or len(parts) > 1) and file_digest(path) == latest.digest:
                tombstone.digests += map(file_digest, parts) if len(parts) > 1 else ()
                if prints is None:
                    prints, tombstone.duration = _prints_of_file(path)
    if prints is None and release:
        prints = _prints_of_rows(rows_of(release, release.layout.images_config, names))
    tombstone.prints = prints or {}
    return tombstone


def copies_in_release(digests: set[str], release: StoredRelease, works: Sequence[Path]) -> list[Copy]:
    """Each has one of `digests` as `first`, and the digest of another video of the release as `second`."""
    every = sorted(digests | {video.sha256 for video in release.manifest.videos if video.sha256})
    copies = footage_copies((digest, cached_prints(works, digest) or {}) for digest in every) if digests else []
    both_ways = [*copies, *(Copy(copy.second, copy.first, copy.share) for copy in copies)]
    return [copy for copy in both_ways if copy.first in digests and copy.second not in digests]


def cached_prints(works: Sequence[Path], digest: str) -> Prints | None:
    prints = _cached(works, digest, "prints")
    return None if prints is None else {int(time): value for time, value in prints.items()}


def rows_of(release: StoredRelease, config: str, names: set[str], columns: list[str] | None = None) -> Iterator[Row]:
    """Those of the named videos, if the release has the config."""
    splits = {video.split for video in release.manifest.videos if video.id in names}
    for split in release.splits(config) if config in release.manifest.configs else ():
        if split in splits:
            yield from (row for row in release.rows(config, split, columns) if row["video"] in names)


def _cached(works: Sequence[Path], digest: str, stage: str) -> Any:
    """By any version of the stage, since the folder may be older than this program."""
    for path in (path for work in works for path in WorkFolder(work).folder_of(digest).glob(f"{stage}-*.json")):
        with suppress(SurgLaViError):
            return read_json(path)
    return None


def _prints_of_file(path: Path) -> tuple[Prints, int]:
    info = read_timeline(path).info
    hashes = {time: frame_hash(image) for time, image in read_frames(path, print_times(info)) if image}
    return {time: value for time, value in hashes.items() if value}, info.duration


def _prints_of_rows(rows: Iterator[Row]) -> Prints:
    hashes = {
        round(1000 * time): frame_hash(Image.open(io.BytesIO(image["bytes"])))
        for row in rows
        for time, image in zip(row["frame_times"] or (), row["images"], strict=False)
    }
    return {time: value for time, value in sorted(hashes.items()) if value}
