"""Label files with one line per frame: its number, and then a class or a value for each class.

They may have no header, and may be separated by spaces, which is why `read_table` does not serve.
"""

import csv
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import numpy as np

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._sources.labels.tracks import Track, multi_track, name_key, single_track
from surglavi_hf._sources.plain_text import read_text, tidy

# As numpy.savetxt writes them too; but not 1.000, which may be a thousand.
_NUMBER = re.compile(r"(?![1-9]\d{0,2}[.,]\d{3}$)\d{1,12}(?:[.,]\d+)?(?:[eE][+-]?\d\d?)?")
_CLASS_COLUMNS = ("phase", "action", "label", "class")
_Line = tuple[int, int, list[str]]


def read_class_lines(path: Path, video: str, classes: Sequence[str], first_class: int) -> Track:
    """A class is given by its name or its number."""
    known = {name_key(name): index for index, name in enumerate(classes)}

    def index_of(text: str) -> int | None:
        number = _whole(text)
        index = known.get(name_key(text), -1) if number is None else number - first_class
        return index if 0 <= index < len(classes) else None

    header, lines = _lines(path, lambda cells: index_of(cells[-1]) is not None)
    column = next((header.index(name) for name in _CLASS_COLUMNS if name in header), None)
    columns = slice(None) if column is None or len(header) == 1 else slice(column, column + 1)
    seen: dict[str, int] = {}
    marks = []
    for line, frame, cells in lines:
        text = " ".join(cells[columns]).strip()
        if text not in seen:
            if (index := index_of(text)) is None:
                raise SurgLaViError(
                    f"{path.name}, line {line}: {text[:60]!r} is not a class. They are numbered from {first_class}: "
                    f"{', '.join(classes)}."
                )
            seen[text] = index
        marks.append((frame, seen[text]))
    return single_track(video, marks, path.name)


def read_value_lines(path: Path, video: str, classes: Sequence[str]) -> Track:
    """If a header names the classes, they may come in any order."""
    header, lines = _lines(path, lambda cells: len(cells) >= len(classes) and cells[-1].lstrip("-")[:1].isdigit())
    keys = [name_key(name) for name in classes]
    named = bool(set(keys) & set(header))
    if named and any(header.count(key) != 1 for key in keys):
        raise SurgLaViError(f"The header of {path.name} must name each of these once: {', '.join(classes)}.")
    columns: Collection[int] = [header.index(key) for key in keys] if named else range(len(keys))
    rows: dict[int, list[float]] = {}
    for line, frame, cells in lines:
        if not max(columns) < len(cells) <= (len(header) if named else len(keys)):
            raise SurgLaViError(f"{path.name}, line {line}, has {len(cells)} values, for {len(classes)} classes.")
        try:
            values = [float(cells[column].replace(",", ".")) for column in columns]
        except ValueError as error:
            raise SurgLaViError(f"{path.name}, line {line}, has a value that is not a number.") from error
        if not np.isfinite(values).all():
            raise SurgLaViError(f"{path.name}, line {line}, has a value that is not finite.")
        if rows.setdefault(frame, values) != values:
            raise SurgLaViError(f"{path.name}, line {line}, gives frame {frame} again, with other values.")
    marks = ((frame, label, value) for frame, values in rows.items() for label, value in enumerate(values))
    return multi_track(video, marks, len(classes), path.name)


def _whole(text: str) -> int | None:
    if text.isdecimal() and len(text) <= 12:
        return int(text)
    if not _NUMBER.fullmatch(text):
        return None
    value = float(text.replace(",", "."))
    return int(value) if value.is_integer() else None


def _lines(path: Path, looks_like_data: Callable[[list[str]], bool]) -> tuple[list[str], list[_Line]]:
    """The names of the columns other than the frame's; and for each frame its line, its number and its other cells."""
    lines = read_text(path).split("\n")
    sample = next((line.strip() for line in reversed(lines) if re.search(r"\d", line)), "")
    separator = next((mark for mark in "\t;|," if mark in sample), " ")
    header: list[str] = []
    rows: list[_Line] = []
    place = 0
    for line, text in enumerate(lines, 1):
        try:
            # An hour of Cholec80 has 90,000 lines, and a reader for each would take most of the time.
            is_plain = '"' not in text and separator != " "
            cells = (
                text.split(separator)
                if is_plain
                else next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
            )
        except csv.Error as error:
            raise SurgLaViError(f"{path.name}, line {line}, cannot be read: {error}.") from error
        cells = list(map(str.strip if text.isascii() else tidy, cells))
        while cells and not cells[-1]:
            cells.pop()
        if not cells or cells == header or text.startswith("# "):
            continue
        number = cells[place] if place < len(cells) else ""
        if (frame := _whole(number)) is not None:
            rows.append((line, frame, cells[:place] + cells[place + 1 :]))
        elif not rows and ("frame" in (keys := list(map(name_key, cells))) or not looks_like_data(cells)):
            header, place = cells, keys.index("frame") if "frame" in keys else 0
        else:
            raise SurgLaViError(f"{path.name}, line {line}: {number[:60]!r} is not a frame number.")
    return [name_key(name) for index, name in enumerate(header) if index != place], rows
