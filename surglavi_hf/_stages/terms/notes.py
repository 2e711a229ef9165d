"""What the term corrector tells a reviewer."""

from dataclasses import dataclass

from surglavi_hf._records import Span


@dataclass(frozen=True)
class TermNote:
    """One place where a word was changed, or is suspected."""

    video: str
    span: Span
    """Of its sentence."""
    heard: str
    written: str | None = None
    """What stands in its place, or None if it was left as heard."""
    suggestion: str | None = None
