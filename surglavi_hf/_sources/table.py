"""CSV, TSV and Excel as people save them: any separator, any letter case, rows above the header, empty rows."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._sources.plain_text import Warn, read_text, tidy, unsaid
from surglavi_hf._sources.workbook import WORKBOOK_SUFFIXES, read_workbook

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 30  # rows

Aliases = Mapping[str, str] | None
Required = Collection[str] | Callable[[list[str]], bool]
"""What marks the header row: column names that it has, or a test of its column names."""


class NoHeaderError(SurgLaViError):
    """The file is not a table of the kind that was asked for."""


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]
    where: str = ""
    """For messages: the file, any tab, and the line."""
    headings: Mapping[str, str] = field(default_factory=dict)
    """Each column's heading as the user wrote it."""
    tab: str = ""


@dataclass(frozen=True)
class _Table:
    place: str
    heading: list[str]
    body: list[tuple[int, list[str]]]
    tab: str = ""


def read_table(
    path: Path,
    required: Required,
    aliases: Aliases = None,
    free_text: str | None = None,
    encoding: str | None = None,
    warn: Warn = unsaid,
) -> list[Row]:
    """Rows by lower-case column name. Of a workbook, those of every tab that has the required columns.

    If `free_text` is the last column, it may hold unquoted separators.
    """
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        tables = list(_tabs(path, required, aliases, warn))
    else:
        tables = list(_separated(path, read_text(path, encoding, warn), required, aliases, free_text))
    if not tables:
        raise NoHeaderError(f"{path.name} has {_no_header(required)}.")
    return [row for table in tables for row in _rows(table, aliases)]


def column_name(cell: str, aliases: Aliases = None) -> str:
    name = re.sub(r"[\s_-]+", "_", tidy(cell).casefold())
    return (aliases or {}).get(name, name)


def _names(heading: list[str], aliases: Aliases) -> list[str]:
    """An alias gives way to a column that has the name itself, or to an earlier alias."""
    names = [column_name(cell) for cell in heading]
    for index, name in enumerate(names):
        if aliases and name in aliases and aliases[name] not in names and names.count(name) == 1:
            names[index] = aliases[name]
    return names


def _find_heading(rows: Iterable[list[str]], required: Required, aliases: Aliases) -> list[str] | None:
    fits = required if callable(required) else set(required).issubset
    return next((row for row in islice(rows, _HEADER_WITHIN) if fits(_names(row, aliases))), None)


def _no_header(required: Required) -> str:
    return "no header row with the column names " + ("that are needed" if callable(required) else ", ".join(required))


def _tabs(path: Path, required: Required, aliases: Aliases, warn: Warn) -> Iterator[_Table]:
    tabs = {name: rows for name, rows in read_workbook(path).items() if any(map(any, rows))}
    for name, rows in tabs.items():
        place = f"{path.name}, tab {name!r}" if len(tabs) > 1 else path.name
        if heading := _find_heading(rows, required, aliases):
            yield _Table(place, heading, list(enumerate(rows, 1))[rows.index(heading) + 1 :], name)
        elif len(tabs) > 1:
            warn(f"{place} is not used: it has {_no_header(required)}.")


def _separated(path: Path, text: str, required: Required, aliases: Aliases, free_text: str | None) -> Iterator[_Table]:
    try:
        for separator in _SEPARATORS:
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            if heading := _find_heading(reader, required, aliases):
                break
        else:
            return
        # Strict from here on, or one stray quote would swallow all the rows below it.
        lines = io.StringIO(text).readlines()[reader.line_num :]
        quote = None if separator == "\t" and not _quotes_balance(lines) else '"'
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, quotechar=quote, strict=True)
        body = [(reader.line_num + rows.line_num, row) for row in rows]
    except csv.Error as error:
        raise SurgLaViError(f"{path.name} is not a well-formed table ({error}). Look for a stray quote.") from error

    last, last_name = len(heading) - 1, _names(heading, aliases)[-1]
    for line, row in body:
        if not "".join(row[last + 1 :]).strip():
            continue
        if last_name != free_text:
            raise SurgLaViError(
                f"{path.name}, line {line}, has more cells than the header. Put quotes around text with "
                f"{separator!r} in it."
            )
        if row[last].isdigit():
            raise SurgLaViError(f"{path.name}, line {line}, has too many cells. Is there an unquoted decimal comma?")
        row[last:] = [f"{separator} ".join(row[last:])]
    yield _Table(path.name, heading, body)


def _rows(table: _Table, aliases: Aliases) -> Iterator[Row]:
    names = _names(table.heading, aliases)
    if twice := sorted({name for name in names if name and names.count(name) > 1}):
        raise SurgLaViError(f"{table.place} has more than one column named {twice[0]!r}.")
    headings = {name: tidy(cell) for name, cell in zip(names, table.heading, strict=True) if name}
    for line, row in table.body:
        if "".join(row).strip() and _names(row, aliases) != names:
            padded = [*row, *[""] * len(names)]
            cells = {name: tidy(cell) for name, cell in zip(names, padded, strict=False) if name}
            yield Row(line, cells, f"{table.place}, line {line}", headings, table.tab)


def _quotes_balance(lines: list[str]) -> bool:
    """Spreadsheets quote the cells of a TSV. Whisper does not, and its text may start with a quote."""
    try:
        return all(True for _ in csv.reader(lines, delimiter="\t", strict=True))
    except csv.Error:
        return False
