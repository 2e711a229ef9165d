"""`surglavi-hf demo`."""

from pathlib import Path

from surglavi_hf._cli.build import Places, release
from surglavi_hf._cli.console import say


def demo(*, out: Path = Path("surglavi-demo")) -> int:
    """Build and load a small release from three drawn videos. Needs no network.

    Parameters
    ----------
    out
        The release folder to write. The videos and the cache go beside it, in OUT.work.
    """
    import datasets

    from surglavi_hf import WindowsBuilder
    from surglavi_hf._engine.work import WorkFolder
    from surglavi_hf._release.folder import check_destination
    from surglavi_hf._sources.sample import write_sample

    places = Places(out=out)
    check_destination(out)
    work = WorkFolder.open(places.work_folder)
    videos = write_sample(work.root / "sample")
    status = release(WindowsBuilder(videos, work=work.root, name="Drawn demo operations", license="mit"), places)

    datasets.disable_progress_bars()
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False  # or loading a local folder pings a counter
    train = datasets.load_dataset(str(out.resolve()), split="train", cache_dir=str(work.root / "builder"))
    row = train[len(train) // 2]
    width, height = row["images"][0].size
    where = f"{row['video']} from {row['t_start']:g} to {row['t_end']:g} s"
    say(f"\nLoaded {len(train)} training rows. One of them, {where}:")
    say(f"  {len(row['images'])} frames of {width}x{height}, at {row['frame_times']}\n  {row['narration']}")
    say(f"\nThe input is in {videos}. Lay out your own videos like that, and run:")
    say("  surglavi-hf build windows VIDEOS --out RELEASE")
    return status
