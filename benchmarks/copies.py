"""Rate the search for copies on altered copies of real videos.

    python benchmarks/copies.py VIDEOS

VIDEOS is a folder of MP4 files of which no two share footage. It needs the ffmpeg command.
"""

import argparse
import subprocess
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

from surglavi_hf._build.footage import Fingerprinter
from surglavi_hf._engine.work import WorkFolder
from surglavi_hf._release.check.copies import footage_copies
from surglavi_hf._reporter import Reporter
from surglavi_hf._settings import RunOptions

HALF = "scale=trunc(iw/4)*2:-2"
LOGO = "drawbox=iw*0.76:ih*0.04:iw*0.2:ih*0.18:yellow:fill"
CHANGES = {
    "half size": ["-vf", HALF],
    "low quality": ["-crf", "40"],
    "trimmed": ["-ss", "10.3"],
    "logo": ["-vf", LOGO],
    "all four": ["-ss", "10", "-vf", f"{LOGO},{HALF}", "-crf", "38"],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("videos", type=Path)
    with TemporaryDirectory() as scratch:
        (folder := Path(scratch, "videos")).mkdir()
        for number, video in enumerate(sorted(parser.parse_args().videos.glob("*.mp4"))):
            (folder / f"{number}-original.mp4").symlink_to(video.resolve())
            for name, options in CHANGES.items():
                output = ["-an", "-preset", "ultrafast", folder / f"{number}-{name}.mp4"]
                subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-i", video, *options, *output], check=True)
        fingerprinter = Fingerprinter(WorkFolder.open(Path(scratch, "work")), RunOptions(), Reporter())
        prints = fingerprinter.of_folder(folder)[0].prints
    pairs = list(combinations(sorted(prints), 2))
    true = {(a, b) for a, b in pairs if a.split("-")[0] == b.split("-")[0]}
    found = {(copy.first, copy.second) for copy in footage_copies(prints.items())}
    print(f"{len(prints)} videos, {len(pairs)} pairs, of which {len(true)} are copies")
    print(f"precision {len(found & true)} of {len(found)}, recall {len(found & true)} of {len(true)}")
    print(f"missed: {sorted(true - found)}\nwrong: {sorted(found - true)}")


if __name__ == "__main__":
    main()
