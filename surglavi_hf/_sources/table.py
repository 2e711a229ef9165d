"""CSV and TSV as spreadsheets save them: any separator, any letter case, rows above the header, empty rows."""

import csv
import io
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._sources.plain_text import read_text, tidy

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 30  # rows


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]


def read_table(
    path: Path,
    required: Collection[str],
    aliases: Mapping[str, str] | None = None,
    free_text: str | None = None,
) -> list[Row]:
    """Rows by lower-case column name. If `free_text` is the last column, it may hold unquoted separators."""
    text = read_text(path)
    try:
        for separator in _SEPARATORS:
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            names = ([column_name(cell, aliases) for cell in row] for row in islice(reader, _HEADER_WITHIN))
            if header := next((row for row in names if set(required) <= set(row)), None):
                break
        else:
            raise SurgLaViError(f"{path.name} has no header row with the column names {', '.join(required)}.")
        if twice := sorted({name for name in header if name and header.count(name) > 1}):
            raise SurgLaViError(f"{path.name} has more than one column named {twice[0]!r}.")
        # Strict from here on, or one stray quote would swallow all the rows below it.
        body = io.StringIO(text).readlines()[reader.line_num :]
        quote = None if separator == "\t" and not _quotes_balance(body) else '"'
        rows = csv.reader(body, delimiter=separator, skipinitialspace=True, quotechar=quote, strict=True)
        numbered = [(reader.line_num + rows.line_num, row) for row in rows]
    except csv.Error as error:
        raise SurgLaViError(f"{path.name} is not a well-formed table ({error}). Look for a stray quote.") from error

    table = []
    for line, row in numbered:
        if not "".join(row).strip() or [column_name(cell, aliases) for cell in row] == header:
            continue
        if "".join(row[len(header) :]).strip():
            if header[-1] != free_text:
                raise SurgLaViError(
                    f"{path.name}, line {line}, has more cells than the header. Put quotes around text with "
                    f"{separator!r} in it."
                )
            if row[len(header) - 1].isdigit():
                raise SurgLaViError(
                    f"{path.name}, line {line}, has too many cells. Is there an unquoted decimal comma?"
                )
            row = [*row[: len(header) - 1], f"{separator} ".join(row[len(header) - 1 :])]
        padded = [*row, *[""] * len(header)]
        table.append(Row(line, {name: tidy(cell) for name, cell in zip(header, padded, strict=False) if name}))
    return table


def column_name(cell: str, aliases: Mapping[str, str] | None = None) -> str:
    name = re.sub(r"[\s_-]+", "_", tidy(cell).casefold())
    return (aliases or {}).get(name, name)


def _quotes_balance(lines: list[str]) -> bool:
    """Spreadsheets quote the cells of a TSV. Whisper does not, and its text may start with a quote."""
    try:
        return all(True for _ in csv.reader(lines, delimiter="\t", strict=True))
    except csv.Error:
        return False
