"""videos.csv: what the user knows about each video."""

import re
from dataclasses import dataclass
from pathlib import Path

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._text.table import read_table

SHEET_NAME = "videos.csv"
PUBLIC_COLUMNS = ("title", "procedure", "specialty", "subject")
_ALIASES = {"filename": "file", "file_name": "file", "speciality": "specialty"}
_MAX_ID_LENGTH = 120


@dataclass(frozen=True)
class Entry:
    line: int
    file: str
    cells: dict[str, str]

    def get(self, column: str) -> str | None:
        return self.cells.get(column) or None


def read_sheet(path: Path) -> list[Entry]:
    entries = []
    for row in read_table(path, ["file"], _ALIASES):
        where, video_id = f"{path.name}, line {row.line}", row.cells.get("id", "")
        if not row.cells["file"]:
            raise SurgLaViError(f"{where}: the 'file' cell is empty. Name the video, or delete the row.")
        if len(video_id) > _MAX_ID_LENGTH:
            raise SurgLaViError(f"{where}: the id is longer than {_MAX_ID_LENGTH} characters.")
        if re.fullmatch(r"\d[.,]\d+E\+\d+", row.cells.get("group", "")):
            raise SurgLaViError(
                f"{where}: the group {row.cells['group']} is a long number that a spreadsheet has rounded. "
                "Format the column as text and enter it again."
            )
        entries.append(Entry(row.line, row.cells["file"].replace("\\", "/").removeprefix("./"), row.cells))
    return entries


def group_key(value: str) -> str:
    """ "P 007", "p007" and a spreadsheet's "7" for "007" must not put one patient in two splits."""
    compact = re.sub(r"\s+", "", value.casefold())
    return compact.removesuffix(".0").lstrip("0") or "0" if re.fullmatch(r"\d+(\.0)?", compact) else compact
