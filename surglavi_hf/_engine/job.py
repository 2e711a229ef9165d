"""What a step is given, and how one video's outcome is told."""

import errno
import os
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Protocol, TypeVar

from surglavi_hf._engine.work import WorkFolder
from surglavi_hf._errors import MissingExtraError, SurgLaViError
from surglavi_hf._models.devices import gpu_ids
from surglavi_hf._records import Video
from surglavi_hf._reporter import SetDone

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


@dataclass
class Context:
    """One per worker. It lives from video to video, and keeps the models loaded."""

    work: WorkFolder
    threads: int = 1
    set_done: SetDone = lambda done: None
    models: dict[object, Any] = field(default_factory=dict)
    gpu: int | None = None
    """The one to decode on."""

    def model(self, key: object, load: Callable[[], T]) -> T:
        if key not in self.models:
            self.models[key] = load()
        return self.models[key]


class Step(Protocol, Generic[T_co]):
    """Work on one video. It is picklable, and leaves all that it makes in the work folder."""

    def __call__(self, video: Video, context: Context) -> T_co: ...


@dataclass(frozen=True)
class DecodingOnGpu:
    step: Step[Any]

    def __call__(self, video: Video, context: Context) -> object:
        return self.step(video, replace(context, gpu=os.getpid() % max(1, len(gpu_ids()))))


@dataclass(frozen=True)
class Outcome:
    error: str | None = None
    fatal: bool = False
    """Whether every other video would fail alike."""


Job = tuple[Video, Step[Any]]
Progress = Callable[[Video, float], None]


class Engine(Protocol):
    def run(self, jobs: Sequence[Job], uses_model: bool, progress: Progress) -> Iterator[tuple[Video, Outcome]]:
        """Run the jobs, starting them in the order given."""

    def close(self) -> None: ...


def attempt(step: Step[Any], video: Video, context: Context) -> Outcome:
    try:
        step(video, context)
    except SurgLaViError as error:
        return Outcome(str(error), fatal=isinstance(error, MissingExtraError))
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):
            advice = "What is done is kept, so put that right and run the command again."
            return Outcome(f"{context.work.root} cannot be written to: {error.strerror}. {advice}", fatal=True)
        place = traceback.extract_tb(error.__traceback__)[-1]
        return Outcome(f"{video.path.name} met an unexpected {error!r} in {place.name}, line {place.lineno}.")
    return Outcome()


def crashed(video: Video) -> Outcome:
    return Outcome(f"{video.path.name} crashed its worker. The file may be damaged, or memory ran out.")


def stalled(video: Video, seconds: float) -> Outcome:
    return Outcome(f"{video.path.name} made no progress for {seconds:g} s, and was given up (see --stall-timeout).")
