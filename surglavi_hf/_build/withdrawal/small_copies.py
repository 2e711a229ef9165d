"""Keeping withdrawn videos, and their rows of the sheet, out of a folder of small copies."""

import csv
import io
from collections.abc import Collection, Sequence
from pathlib import Path

from surglavi_hf._files import file_digest, write_text
from surglavi_hf._release.tombstones import Tombstone
from surglavi_hf._sources.listing import fold
from surglavi_hf._sources.locate import youtube_id_in_name
from surglavi_hf._sources.sheet import SHEET_NAME, Entry

_NEEDED_COLUMNS = ("file", "id", "part", "mask")


def is_withdrawn(source: Path, tombstones: Sequence[Tombstone]) -> bool:
    keys = {source.stem, youtube_id_in_name(source.stem) or source.stem}
    if any(tombstone.digests for tombstone in tombstones):
        keys.add(file_digest(source))
    return any(tombstone.is_of(key) for tombstone in tombstones for key in keys)


def names_one_of(entry: Entry, videos: Collection[Path]) -> bool:
    """A sheet may give a file without its folder or suffix, and in another letter case."""
    ending = f"/{fold(entry.file)}"
    return any(fold(path.as_posix()).endswith(ending) for video in videos for path in (video, video.with_suffix("")))


def rewrite_sheet(sheet: Path, entries: Sequence[Entry]) -> None:
    """As CSV, with only these rows, and only the columns that a reader of small copies goes by."""
    is_csv = sheet.name.lower() == SHEET_NAME
    if entries:
        text = io.StringIO()
        rows = ([entry.get(column) for column in _NEEDED_COLUMNS] for entry in entries)
        csv.writer(text, lineterminator="\n").writerows([_NEEDED_COLUMNS, *rows])
        write_text(sheet if is_csv else sheet.with_name(SHEET_NAME), text.getvalue())
    if not entries or not is_csv:
        sheet.unlink(missing_ok=True)
