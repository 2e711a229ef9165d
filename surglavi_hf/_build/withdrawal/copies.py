"""Erasing videos from folders of small copies, and from search indexes."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from surglavi_hf._build.withdrawal.small_copies import names_one_of, rewrite_sheet
from surglavi_hf._build.withdrawal.traces import Erasure, Traces, read_json
from surglavi_hf._files import PARTIAL_SUFFIX, write_text
from surglavi_hf._media.clips import timeline_file
from surglavi_hf._release.derived import MARKERS, Derived
from surglavi_hf._sources.listing import VIDEO_SUFFIXES, list_files, video_name
from surglavi_hf._sources.locate import youtube_id_in_name
from surglavi_hf._sources.sheet import Entry, is_sheet, read_sheet


def small_copy_erasures(small: Derived, traces: Traces, by_name: bool) -> Iterator[Erasure]:
    """A copy is known by the file that it was made from, or by a YouTube id.

    Only in a folder that is known to serve this release is it also known `by_name`: other studies have a case1 too.
    """
    folder, sources = small.path, [Path(path) for path in traces.paths]
    places = {folder / s.relative_to(small.videos) for s in sources if small.videos and s.is_relative_to(small.videos)}
    places |= {p.with_name(f"{video_name(p)}.mp4") for p in places if p.suffix.lower() not in VIDEO_SUFFIXES}
    if not (places or by_name or traces.youtube_ids):
        return
    files, names = list_files(folder), traces.names if by_name else set()
    sheets = {path: read_sheet(path) for path in files if is_sheet(path)}
    with_ids = [entry for entries in sheets.values() for entry in entries if entry.get("id")]

    def is_theirs(path: Path) -> bool:
        if path in places or {path.stem, youtube_id_in_name(path.stem)} & traces.youtube_ids:
            return True
        if video_name(path) in names:  # unless the sheet gives it an id
            return not any(names_one_of(entry, [path]) for entry in with_ids if entry.get("id") not in names)
        return any(names_one_of(entry, [path]) for entry in with_ids if entry.get("id") in names)

    copies = [path for path in files if path.suffix.lower() in VIDEO_SUFFIXES and is_theirs(path)]
    for copy in copies:
        yield Erasure(copy, "a small copy", partial(_delete_copy, copy, folder))
    for path in folder.rglob(f".*{PARTIAL_SUFFIX}") if places or by_name else ():
        yield Erasure(path, "a copy that was never finished", partial(_delete_copy, path, folder))
    for sheet, entries in sheets.items():
        others = [e for e in entries if e.get("id") not in names and not names_one_of(e, {*places, *copies})]
        if len(others) < len(entries):
            yield Erasure(sheet, "its row in this copy of the sheet", partial(_rewrite, sheet, others, folder))


def index_erasures(folder: Path, traces: Traces) -> Iterator[Erasure]:
    """An index has one part for each video. One that cannot be read goes too: `clip embed` makes it again."""
    parts = [path for path in sorted(folder.glob("parts/*")) if _part_is_theirs(path, traces)]

    def erase() -> None:
        marker = read_json(folder / MARKERS["index"])
        if "parts" in marker:
            marker["parts"] = [name for name in marker["parts"] if name not in {path.stem for path in parts}]
            marker = marker if marker["parts"] else {"format_version": marker["format_version"]}
            write_text(folder / MARKERS["index"], json.dumps(marker, indent=1) + "\n")
        for path in parts:
            path.unlink(missing_ok=True)

    if parts:
        yield Erasure(folder, "its captions and embeddings in this index", erase)


def timeline_erasures(traces: Traces) -> Iterator[Erasure]:
    """They hold only the times of frames, and are named after a file's size and dates: so it must be at hand."""
    for source in (Path(path) for path in sorted(traces.paths) if Path(path).is_file()):
        if (path := timeline_file(source)).exists():
            yield Erasure(path, "the index of its frames", partial(path.unlink, missing_ok=True))


def _delete_copy(copy: Path, folder: Path) -> None:
    """With the folders that it leaves empty, which may be named after the patient."""
    if copy.exists():
        timeline_file(copy).unlink(missing_ok=True)
        copy.unlink()
    _prune(copy.parent, folder)


def _rewrite(sheet: Path, entries: list[Entry], folder: Path) -> None:
    rewrite_sheet(sheet, entries)
    _prune(sheet.parent, folder)


def _prune(inner: Path, folder: Path) -> None:
    while inner != folder and inner.is_dir() and not any(inner.iterdir()):
        inner.rmdir()
        inner = inner.parent


def _part_is_theirs(part: Path, traces: Traces) -> bool:
    try:
        videos = set(pq.read_table(part, columns=["video"])["video"].to_pylist())
    except (OSError, pa.ArrowException):
        return True
    return not videos.isdisjoint(traces.names | traces.reused_names)
