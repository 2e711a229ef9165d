"""Runs a command, which gets SIGKILL just before it first renames a named path, or deletes a JPEG under it."""

import os
import signal
import sys

from surglavi_hf._cli.main import main


def die_at_the_place(event, arguments):
    path = str(arguments[0]) if event in ("os.rename", "os.remove") else ""
    if sys.argv[1] in path and path.endswith((sys.argv[1], ".jpg")):
        os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    sys.addaudithook(die_at_the_place)
    sys.exit(main(sys.argv[2:]))
