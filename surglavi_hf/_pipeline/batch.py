"""Takes a set of videos through steps. A video that fails drops out, and the others go on."""

from collections.abc import Callable
from dataclasses import replace
from types import TracebackType
from typing import Self, TypeVar

from surglavi_hf._errors import MissingExtraError, SurgLaViError
from surglavi_hf._pipeline.job import Context, Engine, Step
from surglavi_hf._pipeline.local import LocalEngine
from surglavi_hf._pipeline.work import NotCachedError, WorkFolder
from surglavi_hf._records import Failure, Video
from surglavi_hf._reporter import Reporter
from surglavi_hf._settings import RunOptions

T = TypeVar("T")


class Batch:
    def __init__(self, videos: list[Video], work: WorkFolder, options: RunOptions, reporter: Reporter) -> None:
        self.work, self.reporter = work, reporter
        self.failures: list[Failure] = []
        self.durations: dict[str, int] = {}
        """By video id, once known. Long videos start first, and count for more of the progress."""
        self._videos = {video.id: video for video in videos}
        self._engine: Engine = LocalEngine(work, options)
        self._looking = Context(replace(work, look_only=True))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._engine.close()

    @property
    def videos(self) -> list[Video]:
        """Those that have not failed."""
        return list(self._videos.values())

    def fail(self, video: Video, message: str) -> None:
        del self._videos[video.id]
        self.failures.append(Failure(video.path.name, message))

    def result(self, step: Step[T], video: Video) -> T:
        """What a step that has run made of this video. It is read from the work folder."""
        try:
            return step(video, self._looking)
        except NotCachedError:
            raise SurgLaViError(f"{video.path.name} or its transcript changed during the build.") from None

    def run(self, label: str, step: Step[T], prepare_model: Callable[[], Step[T]] | None = None) -> None:
        """Run the step on the videos that need it. `prepare_model` is called only if some do, and gives the step."""
        pending = []
        for video in self.videos:
            try:
                step(video, self._looking)
            except NotCachedError:
                pending.append(video)
            except SurgLaViError as error:
                self.fail(video, str(error))
        if not pending:
            return
        try:
            step = prepare_model() if prepare_model else step
        except MissingExtraError:
            raise
        except SurgLaViError as error:
            for video in pending:
                self.fail(video, f"{video.path.name}: {error}")
            return
        weights = {video.id: self.durations.get(video.id, 1) for video in pending}
        pending.sort(key=lambda video: -weights[video.id])
        running: dict[str, float] = {}
        finished = 0
        with self.reporter.task(label, sum(weights.values())) as set_done:

            def progress(video: Video, done: float) -> None:
                running[video.id] = min(done, weights[video.id])
                set_done(finished + sum(running.values()))

            for video, outcome in self._engine.run(step, pending, prepare_model is not None, progress):
                if outcome.fatal:
                    raise SurgLaViError(outcome.error)
                if outcome.error:
                    self.fail(video, outcome.error)
                running.pop(video.id, None)
                finished += weights[video.id]
                set_done(finished + sum(running.values()))
