"""Rating a model's answers to a release's questions."""

from collections.abc import Mapping

from surglavi_hf._api.arguments import StrPath, as_path
from surglavi_hf._release.reader import StoredRelease
from surglavi_hf._release.score.questions import score_release
from surglavi_hf._release.score.report import ScoreReport, as_text, read_predictions
from surglavi_hf._reporter import Reporter


def score_predictions(
    release: StoredRelease, predictions: StrPath | Mapping[str, object], split: str, reporter: Reporter
) -> ScoreReport:
    if isinstance(predictions, Mapping):
        answers = {name: as_text(value) for name, value in predictions.items()}
    else:
        answers = read_predictions(as_path(predictions))
    report = score_release(release, answers, split)
    if report.missing:
        reporter.warn(f"{report.missing:,} of {report.questions:,} questions have no prediction, and count as wrong.")
    if report.unknown:
        reporter.warn(f"{report.unknown:,} predictions are for no question in {split}, and are ignored.")
    return report
