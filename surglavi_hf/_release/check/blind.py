"""Whether a release's questions can be answered without their frames."""

from collections.abc import Iterator, Sequence

from surglavi_hf._release.check.findings import Finding
from surglavi_hf._release.score.blind import Baseline


def find_guessable(baselines: Sequence[Baseline]) -> Iterator[Finding]:
    for baseline in (baseline for baseline in baselines if baseline.is_far_above_chance):
        yield Finding(
            "blind_baseline",
            f"A baseline that sees no frame scores {baseline.blind:.0%} on the {baseline.name} questions, where chance "
            f"is {baseline.chance:.0%}. A model's score on them says little about what it sees.",
            is_fault=False,
        )
