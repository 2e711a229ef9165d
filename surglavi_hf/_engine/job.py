"""What a step is given, and how one video's outcome is told."""

import errno
import os
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

from surglavi_hf._engine.work import WorkFolder
from surglavi_hf._errors import MissingExtraError, SurgLaViError
from surglavi_hf._models.devices import gpu_ids
from surglavi_hf._records import Video
from surglavi_hf._reporter import SetDone

T = TypeVar("T")
# The machine's fault and not the video's. Leaving the video out would replace a whole release by a smaller one.
_OUT_OF_RESOURCES = {errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG, errno.EMFILE, errno.ENFILE}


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


Step = Callable[[Video, Context], Video]
"""Work on one video. It is picklable, and caches all that it makes, so that a second call only reads."""


@dataclass(frozen=True)
class DecodingOnGpu:
    step: Step

    def __call__(self, video: Video, context: Context) -> Video:
        return self.step(video, replace(context, gpu=os.getpid() % max(1, len(gpu_ids()))))


@dataclass(frozen=True)
class Outcome:
    error: str | None = None
    fatal: bool = False
    """Whether every other video would fail alike."""


Job = tuple[Video, Step]
Progress = Callable[[Video, float], None]


class Engine(Protocol):
    def run(self, jobs: Sequence[Job], uses_model: bool, progress: Progress) -> Iterator[tuple[Video, Outcome]]:
        """Run the jobs, starting them in the order given."""

    def close(self) -> None: ...


def attempt(step: Step, video: Video, context: Context) -> Outcome:
    try:
        if video.digest and context.work.digest_of(video.path) != video.digest:
            raise changed(video)
        step(video, context)
    except SurgLaViError as error:
        return Outcome(str(error), fatal=isinstance(error, MissingExtraError))
    except Exception as error:
        if isinstance(error, OSError) and _is_a_failed_write(error, context.work):
            advice = "What is done is kept, so put that right and run the command again."
            return Outcome(f"{context.work.root} cannot be written to: {error.strerror}. {advice}", fatal=True)
        place = traceback.extract_tb(error.__traceback__)[-1]
        return Outcome(f"{video.path.name} met an unexpected {error!r} in {place.name}, line {place.lineno}.")
    return Outcome()


def _is_a_failed_write(error: OSError, work: WorkFolder) -> bool:
    return error.errno in _OUT_OF_RESOURCES or str(error.filename).startswith(f"{work.root}{os.sep}")


def changed(video: Video) -> SurgLaViError:
    return SurgLaViError(f"{video.path.name} or its transcript changed during the build.")


def crashed(video: Video) -> Outcome:
    return Outcome(f"{video.path.name} crashed its worker. The file may be damaged, or memory ran out.")


def stalled(video: Video, seconds: float) -> Outcome:
    return Outcome(f"{video.path.name} made no progress for {seconds:g} s, and was given up (see --stall-timeout).")
