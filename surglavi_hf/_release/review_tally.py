"""What a release may claim about its review."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile

from surglavi_hf._records import Decision
from surglavi_hf._release.manifest import ReviewEntry
from surglavi_hf._release.review_folder import Review, Sample, ids_digest, text_digest
from surglavi_hf._reporter import Reporter

_Z = 1.959964


class ReviewTally:
    def __init__(self, review: Review) -> None:
        self._review, self._texts = review, dict[str, str | None]()

    def see(self, rows: Iterable[tuple[str, str | None]]) -> None:
        """Take note of rows by id, with their text as the build made it."""
        if self._review.rows:
            self._texts.update(rows)

    def finish(self, reporter: Reporter) -> ReviewEntry | None:
        decisions = self._review.rows
        if gone := [row for row in decisions if row not in self._texts]:
            reporter.warn(
                f"Review decisions whose row is not in this build: {len(gone):,}, such as {', '.join(gone[:3])}. "
                "They stay saved, and apply again if the row comes back."
            )
        current = {row: d for row, d in decisions.items() if row in self._texts and is_current(d, self._texts[row])}
        if changed := len(decisions) - len(gone) - len(current):
            reporter.warn(f"Rows whose text has changed since their review: {changed:,}. The card does not count them.")
        if not current:
            return None
        entry = ReviewEntry(decided=len(current), edited=sum(map(is_edited, current.values())))
        sample = self._review.sample
        if sample.rows and sample.drawn_from != ids_digest(self._texts):
            reporter.warn(
                "Rows have come or gone since the random sample was drawn, so the card does not report it. "
                "Draw a new one in `surglavi-hf review`."
            )
        elif judged := judged_run(sample, current):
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
