"""What stays of a withdrawn video: enough to know it again, and nothing that names or shows the patient."""

import secrets
from collections.abc import Collection, Iterable
from pathlib import Path

from pydantic import BaseModel, Field

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._files import value_digest, write_text
from surglavi_hf._release.stored_json import read_stored

FOLDER = "withdrawn"
_FORMAT_VERSION = 1
_HINT_DIGITS = 4


class Tombstone(BaseModel):
    format_version: int = _FORMAT_VERSION
    id: str = Field(default_factory=lambda: secrets.token_hex(8), pattern=r"^[0-9a-f]{16}$")
    """Random. The manifest lists it."""
    salt: str = Field(default_factory=lambda: secrets.token_hex(16))
    digests: list[str] = []
    """SHA-256 of the file, of its parts, and of each copy that a build has met since."""
    prints: dict[int, str] = {}
    """Its fingerprint: a 128-bit hash of one frame a second."""
    shifted_prints: list[dict[int, str]] = []
    """The same for some of the seconds, at each other tenth. A trimmed copy has its fingerprint at one of those."""
    duration: int | None = None
    transcript: str | None = None
    """SHA-256 of the transcript's file."""
    import_key: str | None = None
    """The mark of what an import knows the video by: its YouTube id, or else its id in the records."""
    texts: list[str] = []
    images: list[str] = []
    """With `texts`, the marks of imported chat records."""
    hints: list[str] = []
    """Enough of each name's mark to tell a repeated command from a slip, and too little to recover the name."""

    def mark(self, value: str) -> str:
        return value_digest(self.salt, value)[:16]

    def is_of(self, footage: str) -> bool:
        """`footage` is a file's digest, or for an import a YouTube id or else an id."""
        return footage in self.digests or (self.import_key is not None and self.import_key == self.mark(footage))

    def hint(self, name: str) -> str:
        return self.mark(f"hint:{name}")[:_HINT_DIGITS]


def read_tombstones(*folders: Path | None) -> list[Tombstone]:
    """Those in review folders, work folders or folders of small copies. The first folder's version of each counts."""
    found: dict[str, Tombstone] = {}
    remedy = "It keeps a withdrawn video out. Restore it: the review folder and the work folder each have a copy."
    for path in (path for folder in folders if folder for path in sorted((folder / FOLDER).glob("[!.]*.json"))):
        tombstone = read_stored(Tombstone, path, _FORMAT_VERSION, remedy)
        found.setdefault(tombstone.id, tombstone)
    return [found[name] for name in sorted(found)]


def save_tombstones(folder: Path, tombstones: Iterable[Tombstone]) -> None:
    for tombstone in tombstones:
        path, text = folder / FOLDER / f"{tombstone.id}.json", tombstone.model_dump_json() + "\n"
        if not path.exists() or path.read_bytes() != text.encode():
            write_text(path, text)


def require_withdrawals_done(review: Path, withdrawn: Collection[str]) -> None:
    """`withdrawn` is the manifest's list. A release that lacks a tombstone of its review may still hold the video."""
    if any(tombstone.id not in withdrawn for tombstone in read_tombstones(review)):
        release = review.with_suffix("")
        raise SurgLaViError(
            f"{release} may still hold a video that was withdrawn: the withdrawal was cut off, or the release is an "
            f"older copy. Finish it with `surglavi-hf withdraw {release}`."
        )
