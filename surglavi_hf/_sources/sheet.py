"""videos.csv: what the user knows about each video."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._records import Box
from surglavi_hf._sources.table import read_table

SHEET_NAME = "videos.csv"
PUBLIC_COLUMNS = ("title", "procedure", "specialty", "subject")
_ALIASES = {"filename": "file", "file_name": "file", "speciality": "specialty", "masks": "mask"}
_MAX_ID_LENGTH = 120
_FORMULA_ERROR = re.compile(r"#(N/A|NV|[A-ZÀ-Ý¡¿/0]+[!?]|#+)")


@dataclass(frozen=True)
class Entry:
    line: int
    file: str
    cells: dict[str, str]
    masks: tuple[Box, ...] = ()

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
        if broken := [name for name in ("id", "group") if _FORMULA_ERROR.fullmatch(row.cells.get(name, ""))]:
            raise SurgLaViError(
                f"{where}: the {broken[0]} is {row.cells[broken[0]]}, a spreadsheet's error. Fill it in."
            )
        file = row.cells["file"].replace("\\", "/").removeprefix("./")
        entries.append(Entry(row.line, file, row.cells, _masks(row.cells.get("mask", ""), where)))
    return entries


def _masks(cell: str, where: str) -> tuple[Box, ...]:
    """Four whole percentages for each region, with anything between them: "0 0 40 12; 70 90 100 100"."""
    numbers = [int(number) / 100 for number in re.findall(r"\d{1,9}", cell)]
    boxes = tuple(zip(numbers[::4], numbers[1::4], numbers[2::4], numbers[3::4], strict=False))
    sound = all(left < right <= 1 and top < bottom <= 1 for left, top, right, bottom in boxes)
    if cell and (not numbers or len(numbers) % 4 or "." in cell or not sound):
        raise SurgLaViError(
            f"{where}: the mask {cell!r} is not left, top, right and bottom in whole percent, such as '0 0 40 12'."
        )
    return boxes


def group_key(value: str) -> str:
    """ "P 007", "p007" and a spreadsheet's "7" for "007" must not put one patient in two splits."""
    compact = re.sub(r"\s+", "", unicodedata.normalize("NFKC", value).casefold())
    if re.fullmatch(r"\d{1,3}([.,']\d{3})+", compact):
        compact = re.sub(r"\D", "", compact)
    return compact.removesuffix(".0").lstrip("0") or "0" if re.fullmatch(r"\d+(\.0)?", compact) else compact
