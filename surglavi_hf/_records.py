"""What the stages hand to each other. Times are integer milliseconds on the video's clock."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Literal

TextSource = Literal["structured", "whisper"]
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the upright picture."""
Level = Literal["fine", "mid", "coarse"]
LEVELS: tuple[Level, ...] = ("fine", "mid", "coarse")


class Reason(StrEnum):
    """Why a filter marked a sentence or a row. The values are stored in releases."""

    NO_NARRATION = "no_narration"
    HALLUCINATION = "hallucination"
    PHRASE_LOOP = "phrase_loop"
    OTHER_LANGUAGE = "non_english"
    NON_VISUAL = "non_visual"
    TOO_FEW_WORDS = "too_few_words"
    TOO_MANY_WORDS = "too_many_words"
    BAD_FRAMES = "bad_frames"
    NOT_SURGICAL = "not_surgical"
    NOT_DESCRIPTIVE = "not_descriptive"
    BAD_TIMES = "bad_times"
    DURATION = "duration"
    REPEAT = "repeat"
    PRIVACY = "privacy"
    REVIEWER = "rejected_in_review"


@dataclass(frozen=True, order=True, slots=True)
class Span:
    """Half-open: `start` is inside, `end` is not."""

    start: int
    end: int

    @classmethod
    def from_seconds(cls, start: float, end: float) -> "Span":
        return cls(round(start * 1000), round(end * 1000))

    @property
    def length(self) -> int:
        return self.end - self.start

    def overlap(self, other: "Span") -> int:
        return max(0, min(self.end, other.end) - max(self.start, other.start))

    def overlaps(self, other: "Span") -> bool:
        return self.overlap(other) > 0

    def covered_by(self, spans: Iterable["Span"]) -> int:
        """How much of this span lies in at least one of the others."""
        covered, position = 0, self.start
        for span in sorted(spans):
            end = min(span.end, self.end)
            covered += max(0, end - max(span.start, position))
            position = max(position, end)
        return covered


@dataclass(frozen=True, slots=True)
class Cue:
    """The smallest piece of text whose times are known: a word, or a whole subtitle."""

    span: Span
    text: str


@dataclass(frozen=True, slots=True)
class Sentence:
    span: Span
    text: str
    source: TextSource
    reason: Reason | None = None


@dataclass(frozen=True, slots=True)
class Window:
    span: Span
    frame_times: tuple[int, ...]
    narration: str
    source: TextSource
    speech_share: float
    reason: Reason | None = None
    made_as: Span | None = None
    """Its span before a reviewer shifted it, from which its id comes."""
    accepted: bool = False
    """By a reviewer, whose word outranks the filters."""


@dataclass(frozen=True, slots=True)
class Clip:
    id: str
    level: Level
    span: Span
    narration: str | None
    caption: str | None
    source: TextSource = "whisper"
    caption_source: Literal["narration", "enriched", "reviewer"] = "narration"
    caption_flag: str | None = None
    parent_id: str | None = None
    is_surgical: bool | None = None
    is_descriptive: bool | None = None
    surgical_score: float | None = None
    descriptive_score: float | None = None
    reason: Reason | None = None


@dataclass(frozen=True)
class Decision:
    """What a reviewer wants for one row."""

    verdict: Literal["accepted", "rejected"] | None = None
    caption: str | None = None
    span: Span | None = None
    seen: str | None = None
    """Digest of the text that the build had made when the reviewer decided."""


@dataclass(frozen=True)
class Edits:
    """What videos.csv, the privacy screen and the reviewer ask of one video."""

    masks: tuple[Box, ...] = ()
    replacements: dict[str, str] = field(default_factory=dict)
    blocked: tuple[Span, ...] = ()
    decisions: dict[str, Decision] = field(default_factory=dict)


@dataclass(frozen=True)
class Video:
    """One of the user's videos. Of its fields, `path`, `transcript` and `group` never reach a release."""

    id: str
    path: Path
    transcript: Path | None = None
    group: str | None = None
    title: str | None = None
    procedure: str | None = None
    specialty: str | None = None
    subject: str | None = None
    columns: dict[str, str | None] = field(default_factory=dict)
    """The further columns of videos.csv that the user chose to publish."""
    edits: Edits = field(default_factory=Edits)


@dataclass(frozen=True)
class Failure:
    """A video that is missing from the release, and why."""

    file: str
    message: str


def row_id(video: str, level: str, span: Span) -> str:
    return f"{video}:{level}:{span.start}-{span.end}"
