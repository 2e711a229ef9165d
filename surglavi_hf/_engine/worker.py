"""A worker process: reads pickled jobs from standard input, and writes progress and outcomes to standard output."""

import os
import pickle
import signal
import sys
import threading
import time

from surglavi_hf import _pulse
from surglavi_hf._engine.job import Context, attempt

_REPORT_EVERY = 0.2  # seconds


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C too, and ends its workers
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints must not land among the replies
    lock = threading.Lock()
    done = 0.0

    def send(message: object) -> None:
        with lock:
            try:
                pickle.dump(message, replies)
                replies.flush()
            except OSError:  # the parent is gone
                os._exit(1)

    def set_done(amount: float) -> None:
        nonlocal done
        done = amount

    def report() -> None:
        last = 0
        while True:
            time.sleep(_REPORT_EVERY)
            if last != (last := _pulse.count()):
                send(done)

    threading.Thread(target=report, daemon=True).start()
    context = None
    while True:
        try:
            work, threads, step, video = pickle.load(sys.stdin.buffer)
        except (EOFError, pickle.UnpicklingError):
            os._exit(0)
        context = context or Context(work, threads, set_done)
        set_done(0)
        send(attempt(step, video, context))


if __name__ == "__main__":
    main()
