"""surglavi.json: what a release holds and how it was made. With no dates or paths, equal builds are equal files."""

import re
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._records import Box, Span
from surglavi_hf._release.stored_json import read_stored
from surglavi_hf._version import VERSION

MANIFEST = "surglavi.json"
CARD = "README.md"
FORMAT_VERSION = 2
ANONYMOUS_ID = re.compile(r"video-[0-9a-f]{8}")
"""Given to a video whose name identifies someone."""


def _inside_release(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or "\\" in name or ":" in name or not path.parts:
        raise ValueError(f"{name!r} is not a path inside the release")
    return name


FileName = Annotated[str, AfterValidator(_inside_release)]


class FileEntry(BaseModel):
    sha256: str
    bytes: int


class SplitEntry(BaseModel):
    rows: int
    files: list[FileName]


class ConfigEntry(BaseModel):
    digest: str
    on_request: bool = False
    """Holds text that the filters removed, so `push` leaves it out unless asked."""
    splits: dict[str, SplitEntry]


class FlagEntry(BaseModel):
    """A privacy flag without what was found."""

    key: str
    kind: str
    in_picture: bool
    spans: list[Span] = []
    box: Box | None = None


class ReviewLog(BaseModel):
    """Tells the decisions that a release was built with from any others."""

    id: str = ""
    entries: int


class VideoEntry(BaseModel):
    id: str
    youtube_id: str | None = None
    split: str
    group: int
    """Videos with one number stay in one split."""
    sha256: str | None = None
    rows: int
    dropped: dict[str, int] = {}
    sentences_removed: dict[str, int] = {}
    language: str | None = None
    translated: int = 0
    """Kept rows whose caption was translated into English."""
    corrected_terms: int = 0
    suspect_terms: int = 0
    masks: list[Box] = []
    """Blacked out in every frame that is taken from this video."""
    has_own_id: bool | None = None
    """Whether its id is another than its file's name. Format 1 does not say."""
    has_group: bool | None = None
    """Whether the sheet gives it one."""
    hidden: list[FlagEntry] = []
    """Replaced, masked or dropped."""
    cleared: list[FlagEntry] = []
    """Shown by a reviewer's own answer."""

    @property
    def is_anonymous(self) -> bool:
        return bool(ANONYMOUS_ID.fullmatch(self.id))


class ScreenEntry(BaseModel):
    """What the privacy screen found. Only counts: the flagged strings stay in the work folder."""

    flags: dict[str, int]
    """By kind."""
    open_flags: int
    """Those on kept rows or videos that were neither removed by the build nor cleared in review."""
    open_in_removed_text: int
    """Unsettled ones that only the on-request configs hold."""
    pictures: bool
    """Whether frames were screened. They are when the release holds any."""


class AgreementEntry(BaseModel):
    """Of two reviewers who judged the same rows of the sample, unseen by each other."""

    rows: int
    agreed: int
    kappa: float | None
    """Cohen's. It is undefined if both gave one and the same verdict throughout."""


class ReviewEntry(BaseModel):
    decided: int
    edited: int
    sample_size: int = 0
    sample_accepted: int = 0
    sample_interval: tuple[float, float] | None = None
    """The 95% Wilson interval of the share accepted."""
    sample_rejected: int = 0
    corrected: int = 0
    """Released rows in which a reviewer corrected words."""
    agreement: AgreementEntry | None = None


Origin = Literal["videos", "surglavi-beta", "jsonl", "merged"]


class PartEntry(BaseModel):
    """A build that a selected or merged release has rows of. From `origin` on, the fields are the build's own."""

    name: str
    digest: str
    """Of its kept rows, as built."""
    rows: int
    rows_built: int
    selections: list[str] = []
    """The rule of each selection that its rows came through, in words."""
    origin: Origin
    license: str | None
    settings: dict[str, Any]
    models: dict[str, dict[str, str]]
    made_by: dict[str, str]
    dropped: dict[str, int]
    counts: dict[str, int]
    screen: ScreenEntry | None
    review: ReviewEntry | None
    review_log: ReviewLog | None

    @property
    def is_whole(self) -> bool:
        return self.rows == self.rows_built


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    made_with: str = f"surglavi-hf {VERSION}"
    kind: Literal["windows", "hierarchy"]
    origin: Origin
    license: str | None
    settings: dict[str, Any]
    models: dict[str, dict[str, str]] = {}
    made_by: dict[str, str] = {}
    """Which way each column was made, where there is a choice."""
    rows: int = 0
    dropped: dict[str, int] = {}
    """Rows left out, by reason."""
    sentences_removed: dict[str, int] = {}
    counts: dict[str, int] = {}
    """Further tallies, such as failed videos."""
    label_kinds: list[str] = []
    """The fields of the column `labels`, if the rows have it."""
    screen: ScreenEntry | None = None
    review: ReviewEntry | None = None
    review_log: ReviewLog | None = None
    withdrawn: list[str] = []
    """The ids of the tombstones, which name nobody."""
    parts: list[PartEntry] = []
    """Empty for a release as it was built."""
    split_digest: str = ""
    videos: list[VideoEntry]
    configs: dict[str, ConfigEntry] = {}
    """The default comes first."""
    files: dict[FileName, FileEntry] = {}
    """All but the card and this file."""
    card_sha256: str = ""
    """Of the card as built. The user may edit it."""

    @property
    def encoding(self) -> str | None:
        """That which the build was given for the sheet of its videos."""
        return self.settings.get("encoding")

    @property
    def is_own_material(self) -> bool:
        return self.origin != "surglavi-beta"

    @property
    def holds_beta(self) -> bool:
        return "surglavi-beta" in (self.origin, *(part.origin for part in self.parts))

    def to_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"


def read_manifest(release: Path) -> Manifest:
    path = release / MANIFEST
    remedy = "Restore it from a copy, or move the folder away and build again; its work and review are reused."
    if not release.exists():
        raise SurgLaViError(f"{release} does not exist.")
    if not path.is_file():
        advice = f" If it has lost that file: {remedy}" if (release / "data").is_dir() else ""
        raise SurgLaViError(f"{release} has no {MANIFEST}, so it is not a release.{advice}")
    return read_stored(Manifest, path, FORMAT_VERSION, remedy)
