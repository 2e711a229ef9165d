"""A row as the build made it, and as the next build will write it."""

from dataclasses import dataclass, replace

from surglavi_hf._records import Decision, Reason, Span
from surglavi_hf._release.review_folder import Built
from surglavi_hf._release.review_tally import is_current


@dataclass(frozen=True)
class RowState:
    built: Built
    decision: Decision
    stuck: bool = False
    """Accepted, and yet a build found that it cannot take its frames."""

    @property
    def text(self) -> str:
        return self.decision.caption or self.built.text

    @property
    def span(self) -> Span:
        return self.decision.span or self.built.span

    @property
    def reason(self) -> str | None:
        if self.decision.verdict == "rejected":
            return Reason.REVIEWER.value
        overruled = self.decision.verdict == "accepted" and self.built.reason != Reason.PRIVACY and not self.stuck
        return None if overruled else self.built.reason

    @property
    def changed(self) -> bool:
        """The text is no longer the one that the reviewer judged."""
        return not is_current(self.decision, self.built.text)


def row_state(released: Built, noted: Built | None, decision: Decision | None) -> RowState:
    """`noted` is what the log holds beside the row's latest decision."""
    decision = decision or Decision()
    if noted is None or noted.release == released.release:
        return RowState(noted or released, decision)
    # A rebuild has applied the decision. What that covers comes from the log, and the rest is fresh in the release.
    covered = decision.verdict and released.reason in (None, Reason.REVIEWER)
    built = replace(
        released,
        text=noted.text if decision.caption else released.text,
        span=noted.span if decision.span else released.span,
        reason=noted.reason if covered else released.reason,
    )
    return RowState(built, decision, stuck=decision.verdict == "accepted" and released.reason == Reason.BAD_FRAMES)
