"""Label files with one line per frame: its number, and then a class or a value for each class."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._evaluation.labels import Track, multi_track, name_key, single_track
from surglavi_hf._text.plain import read_text, tidy

_WHOLE = re.compile(r"(\d{1,12})(?:[.,]00?)?")  # not 1.000, which may be a thousand
_Line = tuple[int, int, list[str]]


def read_class_lines(path: Path, video: str, classes: Sequence[str], first_class: int) -> Track:
    """A class is given by its name or its number."""
    known = {name_key(name): index for index, name in enumerate(classes)}
    seen: dict[str, int] = {}
    marks = []
    for line, frame, cells in _lines(path)[1]:
        text = " ".join(cells)
        if text not in seen:
            number = _WHOLE.fullmatch(text)
            seen[text] = int(number[1]) - first_class if number else known.get(name_key(text), -1)
            if not 0 <= seen[text] < len(classes):
                raise SurgLaViError(
                    f"{path.name}, line {line}: {text[:60]!r} is not a class. They are numbered from {first_class}: "
                    f"{', '.join(classes)}."
                )
        marks.append((frame, seen[text]))
    return single_track(video, marks, path.name)


def read_value_lines(path: Path, video: str, classes: Sequence[str]) -> Track:
    """If a header names the classes, they may come in any order."""
    header, lines = _lines(path)
    known = {name_key(name): index for index, name in enumerate(classes)}
    order = [known.get(name_key(name), -1) for name in header[1:]]
    if max(order, default=-1) < 0:
        order = list(range(len(classes)))
    elif sorted(order) != list(range(len(classes))):
        raise SurgLaViError(f"The header of {path.name} must name the frame, and then each of {', '.join(classes)}.")
    rows: dict[int, list[float]] = {}
    for line, frame, cells in lines:
        if len(cells) != len(classes):
            raise SurgLaViError(f"{path.name}, line {line}, has {len(cells)} values, for {len(classes)} classes.")
        try:
            values = [float(cell.replace(",", ".")) for cell in cells]
        except ValueError as error:
            raise SurgLaViError(f"{path.name}, line {line}, has a value that is not a number.") from error
        if not np.isfinite(values).all():
            raise SurgLaViError(f"{path.name}, line {line}, has a value that is not finite.")
        if rows.setdefault(frame, values) != values:
            raise SurgLaViError(f"{path.name}, line {line}, gives frame {frame} again, with other values.")
    marks = (
        (frame, label, value) for frame, values in rows.items() for label, value in zip(order, values, strict=True)
    )
    return multi_track(video, marks, len(classes), path.name)


def _lines(path: Path) -> tuple[list[str], list[_Line]]:
    """The last line above the frames, and for each of them its line, its number and its other cells."""
    lines = read_text(path).split("\n")
    sample = next((line.strip() for line in reversed(lines) if re.match(r'[\s",;|]*\d', line)), "")
    separator = next((mark for mark in "\t;|" if mark in sample), "," if re.match(r'["\d.\s]*?["\d],', sample) else " ")
    header: list[str] = []
    rows: list[_Line] = []
    for line, text in enumerate(lines, 1):
        text = text.strip() if text.isascii() else separator.join(map(tidy, text.split(separator)))
        try:
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True)) if text else []
        except csv.Error as error:
            raise SurgLaViError(f"{path.name}, line {line}, cannot be read: {error}.") from error
        cells = [stripped for cell in cells if (stripped := cell.strip())]
        if not cells or cells == header or cells[0].startswith("#"):
            continue
        if frame := _WHOLE.fullmatch(cells[0]):
            rows.append((line, int(frame[1]), cells[1:]))
        elif rows:
            raise SurgLaViError(f"{path.name}, line {line}: {cells[0][:60]!r} is not a frame number.")
        else:
            header = cells
    return header, rows
