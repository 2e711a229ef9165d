"""Worker processes on this machine.

They are started as programs of their own, and not through multiprocessing, which would run a user's script again in
each and cannot end one hung worker without the others.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from surglavi_hf._engine.job import Job, Outcome, Progress, Step, crashed, stalled
from surglavi_hf._engine.work import WorkFolder
from surglavi_hf._models.devices import cpu_count, gpu_ids
from surglavi_hf._records import Video
from surglavi_hf._settings import RunOptions

_MOST_WORKERS = 32
CORES_PER_MODEL = 4  # a large model takes gigabytes, and uses this many cores well
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")


@dataclass(frozen=True)
class _Resources:
    threads: int
    gpu: str | None = None


class _Worker:
    def __init__(self, resources: _Resources, inbox: "queue.Queue[tuple[_Worker, object]]") -> None:
        self.resources = resources
        self.video: Video | None = None
        self.heard_at = 0.0
        environment = {
            **os.environ,
            **dict.fromkeys(_THREAD_LIMITS, str(resources.threads)),
            "HF_HUB_DISABLE_PROGRESS_BARS": "1",  # they would write over ours
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            **({} if resources.gpu is None else {"CUDA_VISIBLE_DEVICES": resources.gpu}),
        }
        command = [sys.executable, "-P", "-m", "surglavi_hf._engine.worker"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        threading.Thread(target=self._read_replies, args=(inbox,), daemon=True).start()

    def give(self, work: WorkFolder, video: Video, step: Step) -> None:
        assert self._process.stdin
        self.video, self.heard_at = video, time.monotonic()
        with suppress(OSError):  # if it has died, the thread that reads its replies says so
            pickle.dump((work, self.resources.threads, step, video), self._process.stdin)
            self._process.stdin.flush()

    def end(self) -> None:
        assert self._process.stdin
        self._process.kill()
        with suppress(OSError):
            self._process.stdin.close()

    def _read_replies(self, inbox: "queue.Queue[tuple[_Worker, object]]") -> None:
        assert self._process.stdout
        with self._process.stdout as replies, suppress(EOFError, pickle.UnpicklingError):
            while True:
                inbox.put((self, pickle.load(replies)))
        self._process.wait()
        inbox.put((self, None))


class LocalEngine:
    def __init__(self, work: WorkFolder, options: RunOptions) -> None:
        self._work, self._options = work, options
        self._inbox: queue.Queue[tuple[_Worker, object]] = queue.Queue()
        self._workers: list[_Worker] = []

    def run(self, jobs: Sequence[Job], uses_model: bool, progress: Progress) -> Iterator[tuple[Video, Outcome]]:
        slots = self._slots(len(jobs), uses_model)
        if any(worker.resources not in slots for worker in self._workers):
            self.close()
        waiting = deque(jobs)
        while waiting or any(worker.video for worker in self._workers):
            self._hand_out(waiting, slots)
            for worker, outcome in self._news(progress):
                assert worker.video
                video, worker.video = worker.video, None
                yield video, outcome
        if uses_model:
            self.close()  # frees the model's memory

    def close(self) -> None:
        for worker in self._workers:
            worker.end()
        self._workers = []

    def _slots(self, videos: int, uses_model: bool) -> list[_Resources]:
        cores = cpu_count()
        if not uses_model:
            return [_Resources(1)] * min(videos, self._options.workers or min(cores, _MOST_WORKERS))
        gpus = gpu_ids()
        wanted = self._options.workers or len(gpus) or max(1, cores // CORES_PER_MODEL)
        count = max(1, min(videos, wanted, len(gpus) or cores))
        return [_Resources(max(1, cores // count), gpus[index] if gpus else None) for index in range(count)]

    def _hand_out(self, waiting: deque[Job], slots: list[_Resources]) -> None:
        free = list(slots)
        for worker in self._workers:
            if worker.resources in free:
                free.remove(worker.resources)
            if waiting and not worker.video:
                worker.give(self._work, *waiting.popleft())
        for resources in free[: len(waiting)]:
            self._workers.append(_Worker(resources, self._inbox))
            self._workers[-1].give(self._work, *waiting.popleft())

    def _news(self, progress: Progress) -> Iterator[tuple[_Worker, Outcome]]:
        try:
            worker, message = self._inbox.get(timeout=1)
        except queue.Empty:
            pass
        else:
            worker.heard_at = time.monotonic()
            if worker in self._workers and message is None:
                self._dismiss(worker)
                if worker.video:
                    yield worker, crashed(worker.video)
            elif worker in self._workers and worker.video:
                if isinstance(message, Outcome):
                    yield worker, message
                elif isinstance(message, int | float):
                    progress(worker.video, message)
        limit = self._options.stall_timeout
        for worker in list(self._workers) if self._inbox.empty() else []:
            if worker.video and time.monotonic() - worker.heard_at > limit:
                self._dismiss(worker)
                yield worker, stalled(worker.video, limit)

    def _dismiss(self, worker: _Worker) -> None:
        worker.end()
        self._workers.remove(worker)
