"""`surglavi-hf review` as a process of its own."""

import signal
import subprocess
import sys
from contextlib import contextmanager


def _heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job ignores it


@contextmanager
def running_review(release):
    """Yields the process and its page's address."""
    command = [sys.executable, "-m", "surglavi_hf", "review", release, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=_heed_ctrl_c) as process:
        try:
            words = (word for line in process.stderr for word in line.split())
            yield process, next(word for word in words if word.startswith("http://127.0.0.1"))
        finally:
            process.kill()
