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
from surglavi_hf._files import atomic_file, file_signature, read_versioned, value_digest, write_text
from surglavi_hf._records import Box, Decision, Span
from surglavi_hf._settings import describe, parse_settings
from surglavi_hf._stages.corrections.apply import Correction

_DECISIONS, _FLAGS = "decisions.jsonl", "flags.json"
_LOG_VERSION, _FLAGS_VERSION = 2, 1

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


@dataclass(frozen=True)
class Vote:
    """One reviewer's verdict on a row of the sample, given without sight of another's."""

    reviewer: str
    row: str
    verdict: Literal["accepted", "rejected"] | None = None
    seen: str | None = None


class Entry(BaseModel):
    """One line of decisions.jsonl. A later line about the same thing replaces an earlier one."""

    model_config = ConfigDict(extra="forbid")

    row: str | None = None
    decision: Decision | None = None
    built: Built | None = None
    flag: str | None = None
    ruling: Ruling | None = None
    sample: Sample | None = None
    number: int | None = None
    """Of a correction, from 1. They apply in this order."""
    correction: Correction | None = None
    vote: Vote | None = None


@dataclass
class Review:
    rows: dict[str, Decision] = field(default_factory=dict)
    flags: dict[str, Ruling] = field(default_factory=dict)
    sample: Sample = field(default_factory=Sample)
    built: dict[str, Built] = field(default_factory=dict)
    """Also of rows whose decision was taken back."""
    corrections: dict[int, Correction] = field(default_factory=dict)
    next_number: int = 1
    votes: dict[str, dict[str, Vote]] = field(default_factory=dict)
    """By reviewer and row."""

    @property
    def corrections_in_order(self) -> list[Correction]:
        return [self.corrections[number] for number in sorted(self.corrections)]

    @property
    def settled_terms(self) -> dict[str, str]:
        """From each word as heard, casefolded, to how it is written."""
        return {c.term.find.casefold(): c.term.put for c in self.corrections_in_order if c.term}

    def standing(self, entry: Entry) -> Entry:
        """What holds now for the thing that the entry is about."""
        if entry.row is not None:
            return Entry(row=entry.row, decision=self.rows.get(entry.row))
        if entry.flag is not None:
            return Entry(flag=entry.flag, ruling=self.flags.get(entry.flag))
        if entry.number is not None:
            return Entry(number=entry.number, correction=self.corrections.get(entry.number))
        if vote := entry.vote:
            return Entry(vote=self.votes.get(vote.reviewer, {}).get(vote.row) or Vote(vote.reviewer, vote.row))
        return Entry(sample=self.sample)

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
        if entry.number is not None:
            self.corrections.pop(entry.number, None)
            self.corrections |= {entry.number: entry.correction} if entry.correction else {}
            self.next_number = max(self.next_number, entry.number + 1)
        if vote := entry.vote:
            own = self.votes.setdefault(vote.reviewer, {})
            own.pop(vote.row, None)
            own |= {vote.row: vote} if vote.verdict else {}


class _Flags(BaseModel):
    format_version: int = _FLAGS_VERSION
    flags: list[Flag]


def review_folder_of(release: Path) -> Path:
    return release.resolve().with_name(f"{release.resolve().name}.review")


def text_digest(text: str | None) -> str:
    return value_digest(text or "")[:12]


def is_current(decision: Decision, built_text: str | None) -> bool:
    """Whether the row still says what the reviewer read. With the reviewer's own caption it always does."""
    return bool(decision.caption) or decision.seen in (None, text_digest(built_text))


def is_edited(decision: Decision) -> bool:
    return decision.caption is not None or decision.span is not None


def ids_digest(ids: Iterable[str]) -> str:
    return value_digest(sorted(ids))[:16]


def review_signature(folder: Path) -> list[object]:
    """Changes whenever the decisions do, or what a build has left beside them."""
    return [file_signature(path) for path in sorted(folder.glob("*.json*")) if path.is_file()]


def read_review(folder: Path) -> Review:
    path, review = folder / _DECISIONS, Review()
    lines = path.read_bytes().split(b"\n") if path.exists() else []
    for number, line in enumerate(lines, 1):
        try:
            if number == 1 and (version := json.loads(line)["format_version"]) not in range(1, _LOG_VERSION + 1):
                raise SurgLaViError(f"{path} has format {version}, from a newer surglavi-hf. Upgrade to read it.")
            if number > 1 and line.strip():
                review.apply(Entry.model_validate_json(line))
        except (ValueError, KeyError, TypeError) as error:
            if number < len(lines):  # a last line with no end was cut off, and so never confirmed to the reviewer
                cause = describe(error) if isinstance(error, ValidationError) else "it is not the header."
                raise SurgLaViError(f"{path}, line {number}, is damaged: {cause}") from error
    return review


def append_entry(folder: Path, entry: Entry) -> None:
    append_entries(folder, [entry])


def append_entries(
    folder: Path, entries: Sequence[Entry], unless_changed_from: list[object] | None = None
) -> list[object] | None:
    """On disk when this returns the folder's new signature. None, if another program has written there first."""
    path = folder / _DECISIONS
    folder.mkdir(exist_ok=True)
    with FileLock(folder / ".lock"):
        if unless_changed_from not in (None, review_signature(folder)):
            return None
        _bring_up_to_date(path)
        with path.open("rb+") as file:
            file.seek(-1, os.SEEK_END)
            if file.read() != b"\n":
                file.seek(0)
                whole, _, last = file.read().rpartition(b"\n")
                _end_or_drop(file, len(whole) + 1, last)
            file.write(b"".join(entry.model_dump_json(exclude_none=True).encode() + b"\n" for entry in entries))
            file.flush()
            os.fsync(file.fileno())
        return review_signature(folder)


def _bring_up_to_date(path: Path) -> None:
    """Format 2 only adds kinds of line, so an older log needs no more than a new header."""
    header = json.dumps({"format_version": _LOG_VERSION}).encode() + b"\n"
    path.touch()
    with path.open("rb") as file:
        if file.readline() == header:
            return
        lines = file.read()
    with atomic_file(path) as partial:
        partial.write_bytes(header + lines)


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
    return parse_settings(_Flags, read_versioned(path, _FLAGS_VERSION), str(path)).flags if path.exists() else []
