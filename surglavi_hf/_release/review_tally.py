"""What a release may claim about its review."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile

from surglavi_hf._records import Decision, Segment
from surglavi_hf._release.manifest import ReviewEntry
from surglavi_hf._release.review_folder import Review, Sample, ids_digest, text_digest
from surglavi_hf._reporter import Reporter

_Z = 1.959964


def tally_review(review: Review, segments: Iterable[Segment], reporter: Reporter) -> ReviewEntry | None:
    if not review.rows:
        return None
    rows = {segment.id: segment for segment in segments}
    if gone := [row for row in review.rows if row not in rows]:
        reporter.warn(
            f"Review decisions whose row is not in this build: {len(gone):,}, such as {', '.join(gone[:3])}. "
            "They stay saved, and apply again if the row comes back."
        )
    reviewed = {row: segment.review for row, segment in rows.items() if segment.review}
    current = {row: seen.decision for row, seen in reviewed.items() if seen.is_current}
    if changed := len(reviewed) - len(current):
        reporter.warn(f"Rows whose text has changed since their review: {changed:,}. The card does not count them.")
    if not current:
        return None
    entry = ReviewEntry(decided=len(current), edited=sum(map(is_edited, current.values())))
    if review.sample.rows and review.sample.drawn_from != ids_digest(rows):
        reporter.warn(
            "Rows have come or gone since the random sample was drawn, so the card does not report it. "
            "Draw a new one in `surglavi-hf review`."
        )
    elif judged := judged_run(review.sample, current):
        entry.sample_size, entry.sample_accepted = len(judged), accepted_as_built(judged)
        entry.sample_interval = wilson_interval(entry.sample_accepted, entry.sample_size)
    return entry


def is_current(decision: Decision, built_text: str | None) -> bool:
    """Whether the row still says what the reviewer read. With the reviewer's own caption it always does."""
    return bool(decision.caption) or decision.seen in (None, text_digest(built_text))


def judged_run(sample: Sample, current: Mapping[str, Decision]) -> list[Decision]:
    """Only an unbroken run from the start of the sample is random: a reviewer may have skipped the hard rows."""
    return [current[row] for row in takewhile(lambda row: row in current and current[row].verdict, sample.rows)]


def is_edited(decision: Decision) -> bool:
    return decision.caption is not None or decision.span is not None


def accepted_as_built(decisions: Sequence[Decision]) -> int:
    return sum(decision.verdict == "accepted" and not is_edited(decision) for decision in decisions)


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    margin = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4) / (trials + _Z**2)
    return round(max(0.0, centre - margin), 4), round(centre + margin, 4)
