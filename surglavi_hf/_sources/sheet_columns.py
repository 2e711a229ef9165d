"""The sheet's other columns: those to publish, those to name as unused, and those that were meant to protect."""

import re
from collections.abc import Collection, Sequence

from rapidfuzz.distance import OSA

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._sources.plain_text import Warn
from surglavi_hf._sources.sheet import PUBLIC_COLUMNS, SHEET_NAME, USED_COLUMNS, Entry
from surglavi_hf._sources.table import column_name

# For each column: the words that name it, and those that may stand beside them. "Blood group" has another word.
_MEANINGS = {
    "mask": (
        "mask masks masked masking maske masque mascara máscara maschera "
        "blackout black blur redact redaction censor hide",
        "region regions box boxes area areas zone rect rectangle percent pct in px pixels coordinates coords video "
        "privacy overlay name patient out to left top right bottom x y w h l t r b ltrb second extra additional",
    ),
    "group": (
        "group groups grouping grp gruppe groupe grupo gruppo",
        "patient patients pt case subject split id no nr num number key name code by or video",
    ),
    "id": (
        "id ids identifier pseudonym alias",
        "video clip file case public published publish release new anon anonymous anonymised anonymized deidentified "
        "de identified as name dataset output",
    ),
}
_PATIENT = re.compile(r"(patient|pt|case|subject)( (id|no|nr|num|number|code))?")
_LOSS = {
    "mask": "nothing in it is masked",
    "group": "one patient's videos may land in two splits",
    "id": "the file names would be published",
}


def kept_columns(names: Collection[str], entries: Collection[Entry]) -> list[str]:
    columns = [column_name(name) for name in names]
    for column in columns:
        if column in ("file", "group"):
            raise SurgLaViError(f"The column {column!r} of {SHEET_NAME} is never published.")
        if not any(column in entry.row.cells for entry in entries):
            raise SurgLaViError(f"{SHEET_NAME} has no column {column!r} to keep.")
    return [column for column in dict.fromkeys(columns) if column not in ("id", "language", *PUBLIC_COLUMNS)]


def check_unused_columns(sheet: str, entries: Sequence[Entry], kept: Collection[str], warn: Warn) -> None:
    """Name them, and stop at one that looks meant as a mask, an id or a group."""
    headings = {name: heading for entry in entries for name, heading in entry.row.headings.items()}
    filled = {name: cells for name in headings if (cells := [cell for e in entries if (cell := e.get(name))])}
    used = {*USED_COLUMNS, *kept} - (
        set() if any(entry.part is not None for entry in entries) else {"part"} - set(kept)
    )
    unused = [name for name in headings if name not in used]
    for name in (name for name in unused if name in filled):
        meant = _meant_as(headings[name], filled[name])
        if meant and (meant == "mask" or meant not in filled):
            into = f"Move its regions into {meant!r}" if meant in filled else f"If so, name it {meant!r}"
            raise SurgLaViError(
                f"{sheet} has a column {headings[name]!r}, which looks meant as the {meant}. It is not read under that "
                f"name, so {_LOSS[meant]}. {into}. If it is something else, put 'note' before its name."
            )
    if unused:
        hint = "" if "group" in filled else " If one tells patients apart, name it 'group' to keep each in one split."
        warn(
            f"These columns of {sheet} are not used or published: {', '.join(headings[name] for name in unused)}.{hint}"
        )


def _meant_as(heading: str, cells: list[str]) -> str | None:
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).casefold())
    if words[:1] == ["note"]:
        return None
    for column, (names, companions) in _MEANINGS.items():
        own, beside = names.split(), companions.split()
        if any(_is_one_of(word, own, beside) for word in words):
            holds_boxes = column == "mask" and all(len(re.findall(r"\d+", cell)) >= 4 for cell in cells)
            if holds_boxes or all(word in beside or _is_one_of(word, own, beside) for word in words):
                return column
    if " ".join(words) in ("public name", "published name", "publish as"):
        return "id"
    return "group" if _PATIENT.fullmatch(" ".join(words)) and len(set(cells)) < len(cells) else None


def _is_one_of(word: str, names: list[str], companions: list[str]) -> bool:
    """Also with two letters swapped or one doubled, or run together with a companion: "gruop", "videoid"."""
    if any(word in (name, name + other, other + name) for name in names for other in companions):
        return True
    return len(word) > 3 and any(set(word) == set(name) and OSA.distance(word, name) == 1 for name in names[:1])
