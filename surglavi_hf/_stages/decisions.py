"""Applying a reviewer's decisions, and the privacy screen's, to rows."""

from dataclasses import replace
from typing import TypeVar

from surglavi_hf._records import Clip, Decision, Edits, Reason, Span, Window
from surglavi_hf._settings import WindowsSettings
from surglavi_hf._stages.cut.windows import window_frame_times

R = TypeVar("R", Clip, Window)


def decided_window(window: Window, decision: Decision | None, duration: int, settings: WindowsSettings) -> Window:
    if decision is None:
        return window
    span, text = _inside(decision.span, duration) or window.span, decision.caption or window.narration
    return replace(
        window,
        span=span,
        made_as=window.span,
        frame_times=window_frame_times(span, settings),
        narration=text,
        accepted=decision.verdict == "accepted",
        reason=decided_reason(window.reason, decision, _is_whole(span, text)),
    )


def decided_clip(clip: Clip, decision: Decision | None, duration: int | None) -> Clip:
    if decision is None:
        return clip
    span, caption = _inside(decision.span, duration) or clip.span, decision.caption or clip.caption or clip.narration
    source = "reviewer" if decision.caption else clip.caption_source
    reason = decided_reason(clip.reason, decision, _is_whole(span, caption))
    return replace(clip, span=span, caption=caption, caption_source=source, reason=reason)


def decided_reason(built: Reason | None, decision: Decision, usable: bool) -> Reason | None:
    """Accepting overrules the filters, but only for a row that has all that a row needs."""
    if decision.verdict == "rejected":
        return Reason.REVIEWER
    return None if decision.verdict == "accepted" and usable else built


def unless_blocked(row: R, edits: Edits) -> R:
    """What the privacy screen drops, accepting the row does not bring back. Clearing the flag does."""
    return replace(row, reason=Reason.PRIVACY) if not row.reason and any(map(row.span.overlaps, edits.blocked)) else row


def _inside(span: Span | None, duration: int | None) -> Span | None:
    inside = span and Span(max(0, span.start), min(span.end, duration or span.end))
    return inside if inside and inside.length > 0 else None


def _is_whole(span: Span, text: str | None) -> bool:
    return bool(text and text.strip()) and 0 <= span.start < span.end
