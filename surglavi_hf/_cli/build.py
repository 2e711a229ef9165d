"""`surglavi-hf build`."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter

from surglavi_hf._cli.console import ConsoleReporter, say, show_error, show_table
from surglavi_hf._settings import BetaSettings, RunOptions, WindowsSettings

if TYPE_CHECKING:
    from surglavi_hf._release.manifest import Manifest
    from surglavi_hf.loading_scripts._base import ReleaseBuilder

app = App(name="build", help="Build a release.")
_MOST_VIDEOS_LISTED = 40


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Places:
    out: Path
    """The release folder to write."""
    work: Path | None = None
    """The cache, which lets a build resume. By default OUT.work, beside the release."""
    config: Path | None = None
    """Settings in a TOML, YAML or JSON file. Flags override it."""
    templates: Path | None = None
    """A folder of Jinja files that replace the card's own."""

    @property
    def work_folder(self) -> Path:
        out = self.out.resolve()
        return self.work or out.with_name(f"{out.name}.work")


@app.command
def windows(
    videos: Path,
    /,
    *,
    places: Places,
    settings: Annotated[WindowsSettings | None, Parameter(name="*", group="Settings")] = None,
    running: Annotated[RunOptions | None, Parameter(name="*", group="Running")] = None,
) -> int:
    """Frames and narration in sliding windows, as chat records.

    Parameters
    ----------
    videos
        A folder of videos and their transcripts, or one video.
    """
    from surglavi_hf import WindowsBuilder
    from surglavi_hf._cli.config_file import merge_settings
    from surglavi_hf._release.folder import check_destination

    values = merge_settings(places.config, settings or WindowsSettings(), running or RunOptions())
    check_destination(places.out, videos, places.work_folder)
    return release(WindowsBuilder(videos, work=places.work_folder, **values), places)


@app.command
def beta(
    database: Path | None = None,
    /,
    *,
    places: Places,
    videos: Path | None = None,
    only_available: bool = False,
    transcripts: Path | None = None,
    exclude: Path | None = None,
    settings: Annotated[BetaSettings | None, Parameter(name="*", group="Settings")] = None,
) -> int:
    """The public SurgLaVi-β database as a hierarchy release.

    Parameters
    ----------
    database
        The SQLite file. If left out, the official one is downloaded from the Hub.
    videos
        A folder of the videos, to report how many are there. They never enter the release.
    only_available
        Take only the videos found in --videos.
    transcripts
        The folder of the authors' JSON transcripts, to add a sentences config.
    exclude
        A file of YouTube ids or URLs to leave out, such as those that a benchmark uses.
    """
    from surglavi_hf import SurgLaViBetaBuilder
    from surglavi_hf._cli.config_file import merge_settings
    from surglavi_hf._release.folder import check_destination

    values = merge_settings(places.config, settings or BetaSettings())
    check_destination(places.out, *filter(None, [database, places.work]))
    with TemporaryDirectory() as scratch:  # the import has nothing to resume
        values |= {"videos": videos, "only_available": only_available, "transcripts": transcripts, "exclude": exclude}
        return release(SurgLaViBetaBuilder(database, work=places.work or scratch, **values), places)


def release(builder: "ReleaseBuilder", places: Places) -> int:
    from surglavi_hf._release.manifest import read_manifest

    builder._reporter = ConsoleReporter()
    result = builder.write_release(places.out, templates=places.templates)
    _show_summary(read_manifest(places.out))
    for message in dict.fromkeys(result.failures):
        show_error(message)
    say(f"Wrote {places.out}. Read it with: load_dataset({str(places.out)!r}, {next(iter(result.rows))!r})")
    return 1 if result.failures else 0


def _show_summary(manifest: "Manifest") -> None:
    if len(manifest.videos) <= _MOST_VIDEOS_LISTED:
        rows = [(video.id, video.split, video.rows, sum(video.dropped.values())) for video in manifest.videos]
        show_table(["Video", "Split", "Kept", "Dropped"], rows)
    totals: list[tuple[str, int]] = [
        (f"kept in {split}", kept)
        for split in ("train", "validation", "test")
        if (kept := sum(video.rows for video in manifest.videos if video.split == split))
    ]
    totals += [(f"dropped: {reason}", count) for reason, count in manifest.dropped.items() if count]
    totals += [(f"sentences removed: {reason}", count) for reason, count in manifest.sentences_removed.items()]
    totals += [(name.replace("_", " "), count) for name, count in manifest.counts.items() if count]
    show_table(["Outcome", "Count"], totals)
