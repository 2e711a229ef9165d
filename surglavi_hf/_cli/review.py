"""`surglavi-hf review`."""

import os
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from surglavi_hf._cli.console import ConsoleReporter, say


def review(
    release: Path,
    /,
    *,
    port: Annotated[int | None, Parameter(validator=validators.Number(gte=0, lte=65535))] = None,
    videos: Path | None = None,
    work: Path | None = None,
    browser: bool = True,
) -> int:
    """Accept, reject and correct a release's rows, and settle its privacy flags, on a page in your browser.

    Parameters
    ----------
    release
        The release folder. Decisions are saved beside it, in RELEASE.review, and the next build applies them.
    port
        The port on 127.0.0.1. By default 8765, or a free one if that is taken.
    videos
        The folder of videos, if they are not where the build found them.
    work
        The build's work folder, which records where the videos are. By default RELEASE.work.
    browser
        Open the page, when run from a terminal on a desktop.
    """
    import webbrowser

    from surglavi_hf._review.app import Site
    from surglavi_hf._review.server import HOST, open_server

    site = Site(release, videos, work)
    with site.desk() as desk:
        rows, total, found = len(desk.catalogue), len(desk.catalogue.entries), site.footage.count_found()
        say(f"Rows: {rows:,}. Videos found on this computer: {found:,} of {total:,}.")
        if found < total and not videos:
            say("To play the others, give their folder with --videos.")
        if desk.lost:
            ConsoleReporter().warn(
                f"Decisions whose row is not in this release: {len(desk.lost):,}. The page lists them."
            )
    server = open_server(site, port)
    address = f"http://{HOST}:{server.port}/"
    say(f"Review at {address} (Ctrl+C stops it).")
    # Without a desktop, `webbrowser` would start a text browser in this terminal.
    desktop = sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if browser and desktop and sys.stderr.isatty():
        webbrowser.open(address)
    server.serve_forever()  # returns on Ctrl+C
    say(f"Decisions are saved in {desk.folder}. Run the same build again to apply them.")
    return 0
