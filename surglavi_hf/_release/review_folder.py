"""RELEASE.review: the reviewer's decisions and the privacy screen's flags. It is never published."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Literal

from filelock import FileLock
from pydantic import BaseModel, ConfigDict, ValidationError

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._files import file_signature, read_versioned, value_digest, write_text
from surglavi_hf._records import Box, Decision, Span
from surglavi_hf._settings import describe, parse_settings

_DECISIONS, _FLAGS = "decisions.jsonl", "flags.json"
_FORMAT_VERSION = 1

Ruling = Literal["cleared", "confirmed"]


class Flag(BaseModel):
    id: str = ""
    video: str = ""
    kind: str
    """name, date, number or contact in text; face, out_of_body or overlay in pictures."""
    place: Literal["speech", "details", "picture"]
    """`details` are the video's name, title and other columns."""
    text: str = ""
    spans: list[Span] = []
    box: Box | None = None
    """Only of an overlay that stays, which can be masked."""
    state: Literal["open", "cleared", "removed"] = "open"


@dataclass(frozen=True)
class Built:
    """A row before any decision. A rebuild writes the decision over it, so the log keeps it for the way back."""

    text: str
    span: Span
    release: str
    """Digest of the release's rows when this was noted. Another digest means that there has been a rebuild."""
    reason: str | None = None


@dataclass(frozen=True)
class Sample:
    rows: list[str] = field(default_factory=list)
    """In the order of the draw."""
    drawn_from: str = ""
    """The `ids_digest` of all rows of the release, kept or not."""


class Entry(BaseModel):
    """One line of decisions.jsonl. A later line about a row, a flag or the sample replaces an earlier one."""

    model_config = ConfigDict(extra="forbid")

    row: str | None = None
    decision: Decision | None = None
    built: Built | None = None
    flag: str | None = None
    ruling: Ruling | None = None
    sample: Sample | None = None


@dataclass
class Review:
    rows: dict[str, Decision] = field(default_factory=dict)
    flags: dict[str, Ruling] = field(default_factory=dict)
    sample: Sample = field(default_factory=Sample)
    built: dict[str, Built] = field(default_factory=dict)
    """Also of rows whose decision was taken back."""

    def apply(self, entry: Entry) -> None:
        if entry.row is not None:
            self.rows.pop(entry.row, None)
            self.rows |= {entry.row: entry.decision} if entry.decision else {}
            self.built |= {entry.row: entry.built} if entry.built else {}
        if entry.flag is not None:
            self.flags.pop(entry.flag, None)
            self.flags |= {entry.flag: entry.ruling} if entry.ruling else {}
        if entry.sample is not None:
            self.sample = entry.sample


class _Flags(BaseModel):
    format_version: int = _FORMAT_VERSION
    flags: list[Flag]


def review_folder_of(release: Path) -> Path:
    return release.resolve().with_name(f"{release.resolve().name}.review")


def text_digest(text: str | None) -> str:
    return value_digest(text or "")[:12]


def ids_digest(ids: Iterable[str]) -> str:
    return value_digest(sorted(ids))[:16]


def review_signature(folder: Path) -> list[object]:
    """Changes whenever the decisions or the flags do."""
    return [file_signature(path) for path in (folder / _DECISIONS, folder / _FLAGS) if path.exists()]


def read_review(folder: Path) -> Review:
    path, review = folder / _DECISIONS, Review()
    lines = path.read_bytes().split(b"\n") if path.exists() else []
    for number, line in enumerate(lines, 1):
        try:
            if number == 1 and (version := json.loads(line)["format_version"]) != _FORMAT_VERSION:
                raise SurgLaViError(f"{path} has format {version}, from a newer surglavi-hf. Upgrade to read it.")
            if number > 1 and line.strip():
                review.apply(Entry.model_validate_json(line))
        except (ValueError, KeyError, TypeError) as error:
            if number < len(lines):  # a last line with no end was cut off, and so never confirmed to the reviewer
                cause = describe(error) if isinstance(error, ValidationError) else "it is not the header."
                raise SurgLaViError(f"{path}, line {number}, is damaged: {cause}") from error
    return review


def append_entry(folder: Path, entry: Entry) -> None:
    """On disk when this returns."""
    path = folder / _DECISIONS
    folder.mkdir(exist_ok=True)
    with FileLock(folder / ".lock"):
        if not path.exists() or not path.stat().st_size:
            write_text(path, json.dumps({"format_version": _FORMAT_VERSION}) + "\n")
        with path.open("rb+") as file:
            file.seek(-1, os.SEEK_END)
            if file.read() != b"\n":
                file.seek(0)
                whole, _, last = file.read().rpartition(b"\n")
                _end_or_drop(file, len(whole) + 1, last)
            file.write(entry.model_dump_json(exclude_none=True).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())


def _end_or_drop(file: BinaryIO, start: int, last_line: bytes) -> None:
    """An editor may have left a whole last line without its end. A crash leaves a part of one."""
    try:
        json.loads(last_line)
        file.write(b"\n")
    except ValueError:
        file.seek(start)
        file.truncate()


def save_flags(folder: Path, flags: Sequence[Flag]) -> None:
    if flags or (folder / _FLAGS).exists():
        write_text(folder / _FLAGS, _Flags(flags=list(flags)).model_dump_json(indent=1))


def read_flags(folder: Path) -> list[Flag]:
    path = folder / _FLAGS
    return parse_settings(_Flags, read_versioned(path, _FORMAT_VERSION), str(path)).flags if path.exists() else []
