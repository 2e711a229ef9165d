"""flags.json in the review folder: what the privacy screen found. A flag that has been answered is kept for good."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel

from surglavi_hf._files import value_digest, write_text
from surglavi_hf._records import Box, Span
from surglavi_hf._release.stored_json import read_stored

_FILE = "flags.json"
_FORMAT_VERSION = 2


class Flag(BaseModel):
    id: str = ""
    video: str = ""
    footage: str = ""
    """Digest of the video in which it was found. Format 1 has it only within the id."""
    key: str = ""
    """Stands for it in the manifest, and tells nothing about what was found."""
    kind: str
    """Such as name, date or number in text; face, out_of_body or overlay in pictures."""
    place: Literal["speech", "details", "picture"]
    """`details` are the video's name, title and other columns."""
    text: str = ""
    spans: list[Span] = []
    box: Box | None = None
    """Only of what stays in one place, and so can be masked."""
    state: Literal["open", "cleared", "removed"] = "open"

    def changed(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)

    def key_in(self, footage: str) -> str:
        """Keys differ only within a video, so a string that is also hidden in another has a key of its own there."""
        return self.key if footage == self.footage else value_digest(self.key, self.footage)[:8]


class _Flags(BaseModel):
    format_version: int = _FORMAT_VERSION
    flags: list[Flag]
    """Those of the release's videos."""
    absent: list[Flag] = []
    """Answered ones whose video is not in the release now."""


def flag_id(footage: str, flag: Flag) -> str:
    """It holds what was found, so an answer never clears something that the reviewer has not seen."""
    return value_digest(footage, flag.kind, flag.place, flag.text or repr(flag.spans))[:16]


def read_flags(folder: Path, absent_too: bool = False) -> list[Flag]:
    path = folder / _FILE
    if not path.exists():
        return []
    stored = read_stored(_Flags, path, _FORMAT_VERSION, "Restore it from a copy, or delete it and build with --screen.")
    return [*stored.flags, *stored.absent] if absent_too else stored.flags


def write_flags(folder: Path, flags: Sequence[Flag], answered: Collection[str]) -> None:
    """In place of the last build's. Of a string that several videos hold, the first is listed."""
    listed: dict[str, Flag] = {}
    for flag in flags:
        listed.setdefault(flag.id, flag)
    current = list(listed.values())
    absent = [flag for flag in read_flags(folder, True) if flag.id in answered and flag.id not in listed]
    if current or (folder / _FILE).exists():
        write_text(folder / _FILE, _Flags(flags=current, absent=absent).model_dump_json(indent=1))
