"""`surglavi-hf push` and `surglavi-hf fetch`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from surglavi_hf._cli.console import ConsoleReporter, say, show_error
from surglavi_hf._errors import SurgLaViError
from surglavi_hf._release.export.formats import ExportFormat

if TYPE_CHECKING:
    from surglavi_hf._release.hub.plan import Plan

Switch = Annotated[bool, Parameter(negative=())]


def push(
    release: Path,
    repo_id: str,
    /,
    *,
    tag: str | None = None,
    public: Switch = False,
    unscreened: Switch = False,
    gated: Switch = False,
    dry_run: Switch = False,
    include: tuple[str, ...] = (),
    export: tuple[ExportFormat, ...] = (),
    videos: Path | None = None,
) -> int:
    """Publish a release on the Hugging Face Hub.

    Parameters
    ----------
    release
        The release folder.
    repo_id
        The dataset repository, as owner/name. A new one is private.
    tag
        A version to tag, such as v1.0.0. A tag is never moved.
    public
        Create a public repository, or push to one that is public.
    unscreened
        Go public although the privacy screen has not passed the release.
    gated
        Make readers ask for access, which you approve on the Hub.
    dry_run
        Show what would change, and change nothing.
    include
        Send a config that stays at home by default: sentences or unfiltered. May be repeated.
    export
        Add the rows in a trainer's format, as side files. May be repeated.
    videos
        The videos, for exporting a hierarchy release.
    """
    from surglavi_hf._release.export.export import write_side_files
    from surglavi_hf._release.hub import push as hub
    from surglavi_hf._release.manifest import read_manifest
    from surglavi_hf._release.reader import Release

    opened, reporter = Release(release, read_manifest(release)), ConsoleReporter()
    to = hub.Destination(repo_id, tag, public, unscreened, gated, include, bool(export))
    hub.check_publishable(opened, to)
    # Exports are as large as the release, which the system's temporary folder may not be.
    with TemporaryDirectory(prefix=".exports-", dir=release.resolve().parent if export else None) as scratch:
        paths = [
            p for name in set(export) for p in write_side_files(opened, name, Path(scratch), reporter, videos=videos)
        ]
        side_files = {path.relative_to(scratch).as_posix(): path for path in sorted(paths)}
        _show_plan(hub.push(opened, to, side_files, dry_run, reporter), dry_run)
    if home := [name for name, config in opened.manifest.configs.items() if config.on_request and name not in include]:
        say(f"Left at home, as they hold the talk that the filters removed: {', '.join(home)}. See --include.")
    if not dry_run:
        say("The files on the Hub match the manifest. Read them with:")
        print(f'load_dataset("{repo_id}", "{opened.default_config}"' + (f', revision="{tag}")' if tag else ")"))
    return 0


def _show_plan(plan: "Plan", dry_run: bool) -> None:
    sent = plan.new | plan.changed
    if dry_run:
        for verb, names in (("add", plan.new), ("replace", plan.changed), ("delete", plan.stale)):
            for name in names:
                print(f"{verb} {name}")
    megabytes = sum(payload.size for payload in sent.values()) / 1e6
    send, delete = ("Would send", "delete") if dry_run else ("Sent", "deleted")
    say(f"{send} {len(sent):,} files ({megabytes:,.1f} MB) and {delete} {len(plan.stale):,}.")


def fetch(
    release: str,
    /,
    *,
    out: Path,
    split: Literal["train", "validation", "test"] | None = None,
    revision: str | None = None,
    max_height: int = 720,
    cookies: Path | None = None,
    cookies_from_browser: str | None = None,
    url: str = "https://www.youtube.com/watch?v={id}",
) -> int:
    """Download the YouTube videos that a release's rows point to. Run it again to resume.

    Parameters
    ----------
    release
        A release folder or Hub id.
    out
        The folder for the videos.
    split
        Only the videos of this split.
    revision
        The tag or commit of a release on the Hub.
    max_height
        Prefer the largest picture up to this height.
    cookies
        A cookies.txt file, for videos that need a login.
    cookies_from_browser
        Take the cookies from this browser, such as firefox.
    url
        Where to find each video, with {id} for its YouTube id. For a lab's own mirror.
    """
    from surglavi_hf._release.reader import open_release
    from surglavi_hf._sources.downloads import fetch_videos

    entries = open_release(release, revision, configs=()).manifest.videos
    videos = [(v.id, v.youtube_id, v.rows) for v in entries if v.rows and v.youtube_id and split in (None, v.split)]
    if not videos:
        raise SurgLaViError(f"No video of {f'the split {split}' if split else 'this release'} has a YouTube id.")
    coverage = fetch_videos(
        videos,
        out,
        ConsoleReporter(),
        url=url,
        max_height=max_height,
        cookies=cookies,
        cookies_from_browser=cookies_from_browser,
    )
    for failure in coverage.failures:
        show_error(failure)
    rows = sum(coverage.rows[youtube_id] for youtube_id in coverage.present)
    say(
        f"{out} has {len(coverage.present):,} of the {len(coverage.rows):,} videos, "
        f"for {rows:,} of {sum(coverage.rows.values()):,} rows."
    )
    if coverage.failures and coverage.present:
        say("To keep only the rows that have a video, pass missing='skip' to with_frames.")
    return 0 if not coverage.failures else 1 if coverage.present else 2
