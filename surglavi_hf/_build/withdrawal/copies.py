"""Erasing videos from folders of small copies, and from search indexes."""

import csv
import io
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from surglavi_hf._build.withdrawal.traces import Erasure, Traces, read_json
from surglavi_hf._files import PARTIAL_SUFFIX, write_text
from surglavi_hf._media.clips import timeline_file
from surglavi_hf._release.derived import MARKERS, Derived
from surglavi_hf._sources.folder import VIDEO_SUFFIXES, list_files
from surglavi_hf._sources.locate import youtube_id_in_name
from surglavi_hf._sources.plain_text import tidy
from surglavi_hf._sources.sheet import SHEET_NAME, Entry, read_sheet


def small_copy_erasures(small: Derived, traces: Traces, by_name: bool) -> Iterator[Erasure]:
    """A copy is known by the file that it was made from, or by a YouTube id.

    Only in a folder that is known to serve this release is it also known `by_name`: other studies have a case1 too.
    """
    folder, sources = small.path, [Path(path) for path in traces.paths]
    places = {folder / s.relative_to(small.videos) for s in sources if small.videos and s.is_relative_to(small.videos)}
    files = list_files(folder)
    sheets = {path: read_sheet(path) for path in files if path.name.lower() == SHEET_NAME}
    ids = {_place(sheet, entry): entry.get("id") for sheet, entries in sheets.items() for entry in entries}

    def is_theirs(path: Path) -> bool:
        if path in places or {path.stem, youtube_id_in_name(path.stem)} & traces.youtube_ids:
            return True
        return by_name and (ids.get(path) or ids.get(path.with_suffix("")) or tidy(path.stem)) in traces.names

    copies = [path for path in files if path.suffix.lower() in VIDEO_SUFFIXES and is_theirs(path)]
    for copy in copies:
        yield Erasure(copy, "a small copy", partial(_delete_copy, copy, folder))
    for path in folder.rglob(f".*{PARTIAL_SUFFIX}") if places or by_name else ():
        yield Erasure(path, "a copy that was never finished", partial(path.unlink, missing_ok=True))
    for sheet, entries in sheets.items():
        others = [e for e in entries if not is_theirs(_place(sheet, e)) and not _names_one_of(e, {*places, *copies})]
        if len(others) < len(entries):
            yield Erasure(sheet, "its row in this copy of the sheet", partial(_write_sheet, sheet, others))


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


def _place(sheet: Path, entry: Entry) -> Path:
    return sheet.parent / entry.file


def _names_one_of(entry: Entry, videos: set[Path]) -> bool:
    """A sheet may give a file without its folder or suffix, and in another letter case."""
    ending = f"/{tidy(entry.file).casefold()}"
    return any(
        tidy(p.as_posix()).casefold().endswith(ending) for video in videos for p in (video, video.with_suffix(""))
    )


def _delete_copy(copy: Path, folder: Path) -> None:
    """With the folders that it leaves empty, which may be named after the patient."""
    if copy.exists():
        timeline_file(copy).unlink(missing_ok=True)
        copy.unlink()
    _prune(copy.parent, folder)


def _prune(inner: Path, folder: Path) -> None:
    while inner != folder and inner.is_dir() and not any(inner.iterdir()):
        inner.rmdir()
        inner = inner.parent


def _write_sheet(sheet: Path, entries: list[Entry]) -> None:
    """Only with the columns that a reader of small copies goes by."""
    if not entries:
        sheet.unlink(missing_ok=True)
        return
    columns, text = ("file", "id", "part", "mask"), io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([columns, *([e.get(name) for name in columns] for e in entries)])
    write_text(sheet, text.getvalue())


def _part_is_theirs(part: Path, traces: Traces) -> bool:
    try:
        videos = set(pq.read_table(part, columns=["video"])["video"].to_pylist())
    except (OSError, pa.ArrowException):
        return True
    return not videos.isdisjoint(traces.names | traces.reused_names)
