"""`surglavi-hf shrink` and `surglavi-hf cache`."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter, validators

from surglavi_hf._cli.console import say, show_error, show_table

cache = App(name="cache", help="Show or prune a work folder.")


def shrink(
    videos: Path,
    /,
    *,
    out: Path,
    size: Annotated[int, Parameter(validator=validators.Number(gte=16))] = 256,
    encoding: str | None = None,
    workers: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
) -> int:
    """Make small copies of videos, from which training reads frames many times faster.

    Parameters
    ----------
    videos
        The folder of videos.
    out
        The folder for the copies. Give it to with_frames in place of the videos.
    size
        The shorter side of a copy, in pixels.
    encoding
        Of a videos.csv that is not Unicode, such as shift_jis.
    workers
        Videos worked on at once. By default one per core.
    """
    from surglavi_hf._api.storage import shrink

    result = shrink(videos, out, size=size, encoding=encoding, workers=workers)
    for failure in result.failures:
        show_error(failure)
    say(f"{out} holds {result.videos:,} small copies.")
    return 1 if result.failures else 0


@cache.command
def show(work: Path, /) -> int:
    """How much each stage takes up in a work folder."""
    from surglavi_hf._api.storage import cache_usage

    rows = [(stage, size.files, round(size.bytes / 1e6)) for stage, size in cache_usage(work).items()]
    show_table(["Stage", "Files", "MB"], rows)
    return 0


@cache.command
def prune(
    work: Path,
    /,
    *,
    stage: tuple[str, ...] = (),
    older_than: Annotated[float | None, Parameter(validator=validators.Number(gte=0))] = None,
    dry_run: Annotated[bool, Parameter(negative=())] = False,
) -> int:
    """Delete what killed builds left behind, and cached results that you name. Splits and reviews always stay.

    Parameters
    ----------
    work
        The work folder.
    stage
        Delete the results of this stage, as `cache show` names it. May be repeated.
    older_than
        Delete results made more than this many days ago; with --stage, only those of that stage.
    dry_run
        Only say how much would go.
    """
    from surglavi_hf._api.storage import prune_cache

    size = prune_cache(work, stages=stage, older_than=older_than, dry_run=dry_run)
    say(f"{'Would delete' if dry_run else 'Deleted'} {size.files:,} files ({size.bytes / 1e6:,.1f} MB).")
    return 0
