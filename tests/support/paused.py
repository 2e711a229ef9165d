"""Runs a command, and stops it in the middle of a named step until a line comes on its standard input."""

import subprocess
import sys
from contextlib import contextmanager

from surglavi_hf._reporter import Reporter


@contextmanager
def paused_in(step, *arguments):
    """Yields the command's process, which leads its own group, once that step has made progress."""
    command = [sys.executable, "-P", __file__, step, *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as process:
        assert process.stdout.readline() == b"paused\n"
        yield process


if __name__ == "__main__":
    from surglavi_hf._cli.main import main

    waiting = [sys.argv[1]]

    @contextmanager
    def task(self, label, total=None):
        def set_done(done):
            if done and label in waiting:
                waiting.clear()
                print("paused", flush=True)
                sys.stdin.readline()

        yield set_done

    Reporter.task = task
    sys.exit(main(sys.argv[2:]))
