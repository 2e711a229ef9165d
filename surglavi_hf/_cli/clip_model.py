"""`surglavi-hf clip train`, `convert`, `embed` and `search`."""

import json as json_format
from collections.abc import Collection
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from surglavi_hf._cli.console import ConsoleReporter, say, show_error, show_table
from surglavi_hf._clock import clock_text
from surglavi_hf._errors import SurgLaViError, require_extra
from surglavi_hf._records import LEVELS, Level
from surglavi_hf._reporter import Reporter
from surglavi_hf._surgclip.training.settings import TrainOptions, TrainSettings

_INDEX = Path("clip-index")
_MOST_FAULTS_LISTED = 20


def train(
    release: str,
    /,
    *,
    videos: Path,
    out: Path,
    config: Path | None = None,
    settings: Annotated[TrainSettings | None, Parameter(name="*", group="Settings")] = None,
    running: Annotated[TrainOptions | None, Parameter(name="*", group="Running")] = None,
) -> int:
    """Train SurgCLIP on a hierarchy release. The same command resumes a run that was stopped.

    Parameters
    ----------
    release
        A release folder, or its id on the Hub.
    videos
        The folder of its videos. Clips of absent videos are left out.
    out
        The run's folder. The finished model is in OUT/model.
    config
        Settings in a TOML, YAML or JSON file. Flags override it.
    """
    require_extra("clip", "Training", "torch", "transformers", "accelerate")
    from surglavi_hf._cli.config_file import merge_settings

    values = merge_settings(config, settings or TrainSettings(), running or TrainOptions())
    options = TrainOptions(**{name: values.pop(name) for name in TrainOptions.model_fields if name in values})

    from surglavi_hf._surgclip.training import run

    main = run.is_main_process()
    outcome = run.train(
        release, videos, out, TrainSettings(**values), options, ConsoleReporter() if main else Reporter()
    )
    if not main:
        return 0
    status = report_faults(outcome.faults)
    if outcome.step < outcome.steps:
        say(f"Stopped at step {outcome.step:,} of {outcome.steps:,}. The same command goes on from there.")
    else:
        say(f"All {outcome.steps:,} steps are done. The model is in {out / 'model'}.")
    return status


def convert(checkpoint: str = "surgclip-beta", /, *, out: Path) -> None:
    """Save the authors' checkpoint as a transformers model, with its processor and a card.

    Parameters
    ----------
    checkpoint
        The file surgclip_beta.pth. If left out, it is downloaded from the Hub.
    out
        A new folder.
    """
    require_extra("clip", "SurgCLIP", "torch", "transformers")
    from surglavi_hf._surgclip.folders import check_unused, save_whole
    from surglavi_hf._surgclip.loading import load_model, quiet_transformers

    check_unused(out)
    with quiet_transformers():
        save_whole(out, *load_model(checkpoint))
    say(f"Wrote {out}.")


def embed(
    release: str,
    /,
    *,
    videos: Path,
    model: str,
    out: Path = _INDEX,
    levels: tuple[Level, ...] = LEVELS,
    device: str | None = None,
    workers: Annotated[int, Parameter(validator=validators.Number(gte=0, lte=512))] = 0,
) -> int:
    """Index the kept clips of a hierarchy release, for `clip search`. Videos that the index has are not done again.

    Parameters
    ----------
    release
        A release folder, or its id on the Hub.
    videos
        The folder of its videos. Clips of absent videos are left out.
    model
        A SurgCLIP, CLIP or SigLIP model: a folder, a Hub id, a .pth file or surgclip-beta.
    out
        The index folder.
    levels
        A level to index. May be repeated.
    device
        A torch device such as cuda:1. By default a GPU if there is one.
    workers
        Further processes that decode video.
    """
    require_extra("clip", "Embedding", "torch", "transformers")
    from surglavi_hf._surgclip.clips import ClipSource
    from surglavi_hf._surgclip.encoders import load_encoder
    from surglavi_hf._surgclip.folders import read_marker
    from surglavi_hf._surgclip.index import MARKER, write_index

    read_marker(out, MARKER)
    source = ClipSource.open(release, videos, ["mixed"], ConsoleReporter())
    count = write_index(source, levels, load_encoder(model, device), model, out, workers)
    status = report_faults(source.faults.values())
    say(f"Wrote {out}, with {count:,} clips.")
    return status


def search(
    query: str,
    /,
    *,
    index: Path = _INDEX,
    top: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 10,
    model: str | None = None,
    json: bool = False,
) -> None:
    """Find the clips whose pictures fit a sentence. Their captions play no part.

    Parameters
    ----------
    query
        What to look for, such as "clipping the cystic duct".
    index
        The folder that `clip embed` wrote.
    top
        How many clips to list.
    model
        Where the index's model is, if it has moved.
    json
        Print the clips as JSON on standard output.
    """
    if not query.strip():
        raise SurgLaViError("The query is empty.")
    require_extra("clip", "Searching", "torch", "transformers")
    from surglavi_hf._surgclip.index import search_index

    hits = search_index(index, query, top, model)
    if json:
        print(json_format.dumps(hits, indent=1))
        return
    rows = []
    for hit in hits:
        span = "-".join(clock_text(round(hit[name] * 1000)) for name in ("t_start", "t_end"))
        rows.append((f"{hit['score']:.3f}", hit["video"], span, hit["level"], hit["caption"]))
    show_table(["Score", "Video", "Time", "Level", "Caption"], rows)


def report_faults(faults: Collection[str]) -> int:
    for message in list(faults)[:_MOST_FAULTS_LISTED]:
        show_error(message)
    if len(faults) > _MOST_FAULTS_LISTED:
        show_error(f"And {len(faults) - _MOST_FAULTS_LISTED:,} more videos.")
    return 1 if faults else 0
