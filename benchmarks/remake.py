"""Time `select`, `merge` and `diff` on the whole of SurgLaVi-β, and print the table of docs/combining.md.

    python benchmarks/remake.py DATA

DATA is the test data folder (see docs/development.md).
"""

import argparse
import lzma
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory


def run(*arguments, status=0):
    """CPU seconds, wall seconds and peak megabytes of one command, its start-up included."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "surglavi_hf", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, ended, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(ended)
    if process.returncode != status:
        raise RuntimeError(f"{arguments} ended with {process.returncode}")
    return used.ru_utime + used.ru_stime, time.perf_counter() - start, used.ru_maxrss * 1024 / 1e6


def measure(work, *arguments, status=0):
    print("| {} | {:.1f} ({:.1f}) | {:.0f} |".format(work, *run(*arguments, status=status)), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    database = lzma.decompress((parser.parse_args().data / "beta/full.db.xz").read_bytes())
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        Path("beta.db").write_bytes(database)
        del database
        run("demo", "--out", "demo")
        plain = "--no-visual-filter", "--no-segmentation", "--no-text-filter"
        run("build", "hierarchy", "demo.work/sample/gallbladder_1.mp4", "--out", "lab", "--license", "mit", *plain)
        run("build", "beta", "beta.db", "--out", "cleaned", "--clean-text")
        print("| Command | CPU seconds (wall) | Peak MB |\n|---|--:|--:|")
        measure("`build beta`, for comparison", "build", "beta", "beta.db", "--out", "beta")
        measure("`select` one procedure", "select", "beta", "--out", "a", "--where", "procedure=cholecystectomy")
        measure("`select` the fine clips", "select", "beta", "--out", "fine", "--level", "fine")
        measure("`select` the others", "select", "beta", "--out", "rest", "--level", "mid", "--level", "coarse")
        measure("`merge` these two, which share nearly every video", "merge", "fine", "rest", "--out", "back")
        measure("`diff` of the result and β, which is empty", "diff", "beta", "back")
        measure("`merge` β and a small lab release", "merge", "beta", "lab", "--out", "merged")
        measure("`diff --json` with every caption changed", "diff", "beta", "cleaned", "--json", status=1)
        os.chdir("..")
