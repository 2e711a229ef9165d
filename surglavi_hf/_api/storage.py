"""Small copies of videos, and the upkeep of a work folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from surglavi_hf._api.arguments import StrPath, Workers, as_path, checked
from surglavi_hf._build.shrink import shrink_all
from surglavi_hf._engine.upkeep import prunable, usage
from surglavi_hf._release.derived import record_small_copies
from surglavi_hf._reporter import Reporter
from surglavi_hf._settings import RunOptions


@dataclass(frozen=True)
class ShrinkResult:
    """What `shrink` did."""

    path: Path
    videos: int
    """The copies that the folder now holds."""
    failures: list[str]
    """A message for each video that has no copy."""


@dataclass(frozen=True)
class CacheSize:
    """An amount of cached results."""

    files: int
    bytes: int


@checked
def shrink(
    videos: StrPath,
    out: StrPath,
    *,
    size: Annotated[int, Field(ge=16)] = 256,
    encoding: str | None = None,
    workers: Workers | None = None,
    progress: bool = True,
) -> ShrinkResult:
    """Make small copies of videos, from which training reads frames many times faster.

    Args:
        videos: The folder of videos.
        out: The folder for the copies. Give it to `with_frames` in place of the videos.
        size: The shorter side of a copy, in pixels.
        encoding: Of a videos.csv that is not Unicode.
        workers: Videos worked on at once. By default one per core.
        progress: Draw progress bars.
    """
    reporter = Reporter(progress=progress)
    if as_path(videos).is_dir():
        record_small_copies(as_path(videos), as_path(out), reporter)
    made, failures = shrink_all(as_path(videos), as_path(out), size, encoding, RunOptions(workers=workers), reporter)
    return ShrinkResult(as_path(out), made, [failure.message for failure in failures])


@checked
def cache_usage(work: StrPath) -> dict[str, CacheSize]:
    """How much each stage takes up in a work folder, the largest first."""
    return {stage: CacheSize(*amount) for stage, amount in usage(as_path(work)).items()}


@checked
def prune_cache(
    work: StrPath,
    *,
    stages: Sequence[str] = (),
    older_than: Annotated[float, Field(ge=0)] | None = None,
    dry_run: bool = False,
) -> CacheSize:
    """Delete what killed builds left behind, and the cached results that are named. Splits and reviews always stay.

    Args:
        work: The work folder.
        stages: Delete the results of these stages, as `cache_usage` names them.
        older_than: Delete results made more than this many days ago; with `stages`, only those of these stages.
        dry_run: Delete nothing, and return how much would go.
    """
    paths = prunable(as_path(work), stages, older_than)
    amount = CacheSize(len(paths), sum(path.stat().st_size for path in paths))
    if not dry_run:
        for path in paths:
            path.unlink(missing_ok=True)
    return amount
