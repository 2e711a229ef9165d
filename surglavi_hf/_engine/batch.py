"""Takes a set of videos through steps. A video that fails drops out, and the others go on."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from types import TracebackType
from typing import Self, TypeVar

from surglavi_hf._engine.cluster import RayEngine
from surglavi_hf._engine.job import Context, DecodingOnGpu, Engine, Job, Step
from surglavi_hf._engine.local import LocalEngine
from surglavi_hf._engine.work import NotCachedError, WorkFolder
from surglavi_hf._errors import MissingExtraError, SurgLaViError
from surglavi_hf._models.devices import gpu_ids
from surglavi_hf._records import Failure, Video
from surglavi_hf._reporter import Reporter
from surglavi_hf._settings import RunOptions

T = TypeVar("T")


class Batch:
    def __init__(self, videos: list[Video], work: WorkFolder, options: RunOptions, reporter: Reporter) -> None:
        self.work, self.options, self.reporter = work, options, reporter
        self.failures: list[Failure] = []
        self.durations: dict[str, int] = {}
        """By video id, once known. Long videos start first, and count for more of the progress."""
        self._videos = {video.id: video for video in videos}
        self._engine: Engine = RayEngine(work, options) if options.ray else LocalEngine(work, options)
        self.looking = Context(replace(work, look_only=True))
        if options.gpu_decoding and not options.ray and not gpu_ids():
            reporter.warn("There is no GPU for --gpu-decoding, so the CPU decodes.")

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

    def update(self, change: Callable[[Video], Video]) -> None:
        """Replace each video by a changed one, which may have a new id."""
        changed = [(change(video), self.durations[video.id]) for video in self.videos]
        self._videos = {video.id: video for video, _ in sorted(changed, key=lambda pair: pair[0].id.casefold())}
        self.durations = {video.id: duration for video, duration in changed}

    def result(self, step: Step[T], video: Video) -> T:
        """What a step that has run made of this video. It is read from the work folder."""
        try:
            return step(video, self.looking)
        except NotCachedError:
            raise SurgLaViError(f"{video.path.name} or its transcript changed during the build.") from None

    def run(
        self, label: str, step: Step[T] | Mapping[str, Step[T]], fetch_model: Callable[[], object] | None = None
    ) -> None:
        """Run the step, or each video's own, where the work folder lacks its result.

        A step that loads a model gives `fetch_model`. That is called once, and only if some video needs the step.
        """
        steps = step if isinstance(step, Mapping) else dict.fromkeys(self._videos, step)
        pending = []
        for video in self.videos:
            try:
                steps[video.id](video, self.looking)
            except NotCachedError:
                pending.append(video)
            except SurgLaViError as error:
                self.fail(video, str(error))
        if not pending:
            return
        try:
            if fetch_model:
                fetch_model()
        except MissingExtraError:
            raise
        except SurgLaViError as error:
            for video in pending:
                self.fail(video, f"{video.path.name}: {error}")
            return
        weights = {video.id: self.durations.get(video.id, 1) for video in pending}
        jobs: list[Job] = [(video, steps[video.id]) for video in sorted(pending, key=lambda v: -weights[v.id])]
        if self.options.gpu_decoding:
            jobs = [(video, DecodingOnGpu(own)) for video, own in jobs]
        running: dict[str, float] = {}
        finished = 0
        with self.reporter.task(label, sum(weights.values())) as set_done:

            def progress(video: Video, done: float) -> None:
                running[video.id] = min(done, weights[video.id])
                set_done(finished + sum(running.values()))

            for video, outcome in self._engine.run(jobs, fetch_model is not None, progress):
                if outcome.fatal:
                    raise SurgLaViError(outcome.error)
                if outcome.error:
                    self.fail(video, outcome.error)
                running.pop(video.id, None)
                finished += weights[video.id]
                set_done(finished + sum(running.values()))
