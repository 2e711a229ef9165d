"""Excel workbooks as rows of text."""

import datetime
import re
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._sources.plain_text import read_office_file

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
NOT_CALCULATED = "#UNCALCULATED!"
"""Stands for a formula whose result the file does not hold, as in a workbook that a script wrote."""
_MAX_CELLS = 5_000_000


def read_workbook(path: Path) -> dict[str, list[list[str]]]:
    """The rows of each visible tab, from row 1 on. A cell that is merged down several rows counts in each."""
    import openpyxl

    try:
        file = read_office_file(path)
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that openpyxl would not save again
            values, formulas = (openpyxl.load_workbook(file, data_only=only) for only in (True, False))
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError, SyntaxError, OSError) as error:
        raise SurgLaViError(
            f"{path.name} is not a readable Excel workbook. If it has a password or is of another format, save it "
            "again as .xlsx without one, or as CSV."
        ) from error
    visible = [tab for tab in values.worksheets if tab.sheet_state == "visible"]
    if sum(tab.max_row * tab.max_column for tab in visible) > _MAX_CELLS:
        raise SurgLaViError(f"{path.name} spans over {_MAX_CELLS:,} cells, which is the limit. Save it as CSV.")
    return {tab.title: _rows(tab, formulas[tab.title]) for tab in visible}


def _rows(values: Any, formulas: Any) -> list[list[str]]:
    rows = [
        [_text(cell, formulas.cell(cell.row, cell.column).data_type == "f") for cell in row]
        for row in values.iter_rows(min_row=1, min_col=1)
    ]
    for merged in values.merged_cells.ranges:
        for row in rows[merged.min_row : merged.max_row]:
            row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    return rows


def _text(cell: Any, is_formula: bool) -> str:
    value = cell.value
    if value is None:
        return NOT_CALCULATED if is_formula and cell.data_type != "str" else ""
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        digits = str(value) if isinstance(value, int) else f"{value:.15g}"
        return digits.zfill(len(cell.number_format)) if re.fullmatch("0+", cell.number_format) else digits
    return str(value)
