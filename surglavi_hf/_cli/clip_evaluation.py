"""`surglavi-hf clip eval` and `score`."""

import json as json_format
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from surglavi_hf._cli.clip_model import report_faults
from surglavi_hf._cli.console import ConsoleReporter, say, show_table
from surglavi_hf._errors import SurgLaViError, require_extra
from surglavi_hf._surgclip.evaluation.settings import Absent, BenchmarkName, EvalSettings, TaskName

_RULES = {"zero": "counts as 0, as in the SurgLaVi authors' code", "skip": "is left out of its mean"}


def evaluate(
    labels: Path,
    media: Path,
    /,
    *,
    benchmark: BenchmarkName,
    model: str,
    task: TaskName | None = None,
    out: Path = Path("clip-results"),
    split: Path | None = None,
    prompts: Path | None = None,
    device: str | None = None,
    json: bool = False,
    settings: Annotated[EvalSettings | None, Parameter(name="*", group="Protocol")] = None,
) -> int:
    """Evaluate a model on a benchmark, or on your own labels.

    Parameters
    ----------
    labels
        A folder of label files, or one file.
    media
        A folder of the videos, or of a folder of frames for each.
    benchmark
        The form of the labels.
    model
        A SurgCLIP, CLIP or SigLIP model: a folder, a Hub id, a .pth file or surgclip-beta.
    task
        By default the benchmark's first.
    out
        The folder for results, plots and cached features. Many evaluations can share one.
    split
        A table with the columns video and split, in place of the benchmark's own split.
    prompts
        A TOML or JSON file of prompts by class name, in place of the built-in ones.
    device
        A torch device such as cuda:1. By default a GPU if there is one.
    json
        Print the list of results as JSON on standard output.
    """
    require_extra("clip", "Evaluation", "torch", "transformers")
    from surglavi_hf._surgclip.evaluation.benchmarks import BENCHMARKS
    from surglavi_hf._surgclip.evaluation.evaluate import Evaluation

    chosen = BENCHMARKS[benchmark]
    evaluation = Evaluation(chosen, chosen.task_name(task), settings or EvalSettings(), out, ConsoleReporter())
    results = evaluation.run(labels, media, model, split, prompts, device)
    if json:
        print(json_format.dumps(list(results.values()), indent=1))
    _show(list(results.values()))
    for path in results:
        say(f"Wrote {path}.")
    return report_faults(evaluation.faults.values())


def score(
    labels: Path,
    predictions: Path,
    /,
    *,
    benchmark: BenchmarkName,
    task: TaskName | None = None,
    split: Path | None = None,
    absent: Absent = "zero",
    plot: Path | None = None,
    json: bool = False,
) -> int:
    """Rate any model's saved predictions.

    Parameters
    ----------
    labels
        A folder of label files, or one file.
    predictions
        Files in the labels' own form. For tools and triplets they may hold scores.
    benchmark
        The form of the labels.
    task
        By default the benchmark's first.
    split
        A table with the columns video and split. Only its test videos are scored.
    absent
        A class that a video lacks scores zero, as in the SurgLaVi authors' code, or is skipped.
    plot
        A PNG file for the phase ribbons.
    json
        Print the result as JSON on standard output.
    """
    from surglavi_hf._surgclip.evaluation import scoring
    from surglavi_hf._surgclip.evaluation.benchmarks import BENCHMARKS

    chosen = BENCHMARKS[benchmark]
    if plot and plot.suffix.lower() != ".png":
        raise SurgLaViError(f"--plot takes the name of a PNG file, and not {plot}.")
    scored = scoring.score(labels, predictions, chosen, chosen.task_name(task), split, absent)
    if plot:
        from surglavi_hf._surgclip.evaluation.ribbons import draw_ribbons

        if "map" in scored.result:
            raise SurgLaViError("Ribbons show one class per frame, so there is no --plot for tools or triplets.")
        draw_ribbons(plot, {truth.video: (truth.values, guess.values) for truth, guess in scored.pairs}, scored.classes)
    if json:
        print(json_format.dumps(scored.result, indent=1))
    else:
        _show([scored.result])
    missing = scored.result["videos_without_predictions"]
    return report_faults([f"{predictions} has nothing for {video}, so it is not in the score." for video in missing])


def _show(results: Sequence[dict[str, Any]]) -> None:
    def percent(value: float | None) -> str:
        return "" if value is None else f"{100 * value:.2f}"

    rows = []
    for result in results:
        protocol = result.get("protocol", {"name": "predictions"})
        setting = ", ".join(str(value) if name == "name" else f"{name} {value:g}" for name, value in protocol.items())
        for name, ends in result["intervals"].items():
            spread = percent(result["std_over_seeds"].get(name))
            rows.append((setting, name, percent(result[name]), " to ".join(map(percent, ends or ())), spread))
            setting = ""
    show_table(["Protocol", "Metric", "Mean %", "95% interval", "SD over seeds"], rows)
    videos, rule = len(results[0]["videos"]), _RULES[results[0]["absent_classes"]]
    say(f"Means over {videos} video{'s' * (videos != 1)}. A class that is absent from a video {rule}.")
