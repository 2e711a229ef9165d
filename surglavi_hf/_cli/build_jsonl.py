"""`surglavi-hf build jsonl`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from cyclopts import Parameter

from surglavi_hf._cli.build import Places, release
from surglavi_hf._settings import ReleaseSettings


def jsonl(
    folder: Path,
    /,
    *,
    places: Places,
    keep_split: bool = False,
    settings: Annotated[ReleaseSettings | None, Parameter(name="*", group="Settings")] = None,
) -> int:
    """An OpenSurgery-style folder of chat records and frames as a windows release.

    Parameters
    ----------
    folder
        It holds train.jsonl, perhaps val.jsonl and test.jsonl, and the frames.
    keep_split
        Keep each record in the split of its file, even if that leaks. By default the split is drawn again, by video.
    """
    from surglavi_hf._cli.config_file import merge_settings
    from surglavi_hf._release.folder import check_destination
    from surglavi_hf.loading_scripts._jsonl import JsonlBuilder

    values = merge_settings(places.config, settings or ReleaseSettings())
    check_destination(places.out, *filter(None, [folder, places.work]))
    with TemporaryDirectory() as scratch:  # the import has nothing to resume
        return release(JsonlBuilder(folder, work=places.work or scratch, keep_split=keep_split, **values), places)
