"""Whole commands."""

import sys

from bench import Cost, command, row, surglavi, typical


def build(bench, videos, workers):
    return surglavi("build", "windows", videos, "--out", bench.fresh("out") / "release", "--workers", workers)


def run(bench):
    def repeated(*actions):
        return map(typical, zip(*([action() for action in actions] for _ in range(bench.repeats)), strict=True))

    usage, imports = repeated(lambda: surglavi("--help"), lambda: command(sys.executable, "-c", "import datasets"))
    row("`--help`", "`import datasets`", usage, imports)

    source = bench.footage(1080, 50, minutes=10)
    videos, loading = (
        bench.narrated(source, 600),
        "import surglavi_hf._cli.main, matplotlib.figure; surglavi_hf.WindowsBuilder",
    )
    first, again, start, decoding = repeated(
        lambda: build(bench, videos, 1),
        lambda: surglavi("build", "windows", videos, "--out", bench.scratch / "out/release"),
        lambda: command(sys.executable, "-c", loading),
        lambda: command("ffmpeg", "-nostdin", "-threads", 1, "-i", source, "-f", "null", "-"),
    )
    row("`build windows`, 10 minutes of 1080p", "ffmpeg decoding every frame", first, decoding)
    first, again = (Cost(cost.cpu - start.cpu, cost.wall - start.wall) for cost in (first, again))
    row("Rebuild, less start-up", "the first build", again, first, f"start-up takes {start}")

    videos = bench.narrated(bench.footage(720, 50, minutes=4), 240, count=4)
    two, one = repeated(lambda: build(bench, videos, 2), lambda: build(bench, videos, 1))
    row("Two workers, 4 videos of 4 minutes", "one worker", two, one)
