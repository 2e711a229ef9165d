"""`surglavi-hf score`."""

from dataclasses import asdict
from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from surglavi_hf._cli.console import printable


def score(
    release: Path,
    predictions: Path,
    /,
    *,
    split: str = "validation",
    json: Annotated[bool, Parameter(negative=())] = False,
    revision: str | None = None,
) -> int:
    """Rate any model's answers to a release's questions. Missing answers count as wrong.

    Parameters
    ----------
    release
        A release that was built with --questions, or its id on the Hub.
    predictions
        JSON lines with `id` and `prediction`.
    split
        The questions that were answered.
    json
        Print the report as JSON.
    revision
        The tag or commit of a release on the Hub.
    """
    from surglavi_hf._api.release import Release

    report = Release.open(release, revision=revision).score(predictions, split=split)
    if json:
        print(dumps(asdict(report), indent=1))
        return 0
    print(f"{'type':<20}{'metric':<14}{'questions':>9}{'score':>8}  95% over videos")
    for name, own in [*report.by_type.items(), ("all", report)]:
        interval = f"{own.interval[0]:.3f} to {own.interval[1]:.3f}" if own.interval else "(one video)"
        print(f"{printable(name):<20}{own.metric:<14}{own.questions:>9,}{own.score:>8.3f}  {interval}")
    return 0
