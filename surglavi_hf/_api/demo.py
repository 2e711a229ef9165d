"""A small release that needs no input and no network."""

from surglavi_hf._api.arguments import StrPath, as_path, checked
from surglavi_hf._engine.work import WorkFolder, work_folder_of
from surglavi_hf._release.folder import check_destination
from surglavi_hf._sources.sample import LABELS, write_sample
from surglavi_hf.loading_scripts._base import BuildResult
from surglavi_hf.loading_scripts._windows import WindowsBuilder

SAMPLE = "sample"


@checked
def demo(out: StrPath = "surglavi-demo", *, progress: bool = True) -> BuildResult:
    """Build a windows release from drawn videos, which are left in OUT.work/sample."""
    check_destination(as_path(out))
    work = WorkFolder.open(work_folder_of(as_path(out))).root
    videos = write_sample(work / SAMPLE)
    builder = WindowsBuilder(
        videos,
        work=work,
        labels=(videos / LABELS,),
        questions=True,
        name="Drawn demo operations",
        license="mit",
        progress=progress,
    )
    return builder.write_release(as_path(out))
