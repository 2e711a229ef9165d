"""`surglavi-hf export`."""

from pathlib import Path
from typing import Literal

from surglavi_hf._cli.console import ConsoleReporter, say
from surglavi_hf._release.export.formats import ExportFormat


def export(
    release: Path,
    /,
    *,
    format: ExportFormat,
    out: Path,
    videos: Path | None = None,
    level: Literal["fine", "mid", "coarse", "mixed"] | None = None,
    prefix: str = "",
    revision: str | None = None,
) -> int:
    """Write a release as the files that a trainer reads.

    Parameters
    ----------
    release
        A release folder, or its id on the Hub.
    format
        The trainer. llamafactory serves ms-swift too.
    out
        The folder to write.
    videos
        The folder of the videos, for a hierarchy release that holds no frames.
    level
        The clips to take from a hierarchy release. By default fine.
    prefix
        Put this before each frame's path, such as the place of the export on the training machine.
    revision
        The tag or commit of a release on the Hub.
    """
    from surglavi_hf._errors import SurgLaViError
    from surglavi_hf._release.export.export import export_release
    from surglavi_hf._release.export.folder import check_export_destination
    from surglavi_hf._release.reader import is_hub_id, open_release

    if revision and not is_hub_id(release):
        raise SurgLaViError(f"--revision is for a release on the Hub, and {release} is a path.")
    check_export_destination(out)
    default = open_release(release, revision, configs=()).default_config
    opened = open_release(release, revision, configs=(level or default, "frames"))
    result = export_release(opened, format, out, ConsoleReporter(), videos=videos, level=level, prefix=prefix)
    rows = ", ".join(f"{count:,} in {split}" for split, count in result.rows.items())
    say(f"Wrote {out}: {result.frames:,} frames, and records: {rows}. Its README.md says how to train on it.")
    return 1 if result.failures else 0
