"""The steps of a windows build. They stand apart from it, so that a worker need not import `datasets`."""

from collections.abc import Iterable
from dataclasses import dataclass

from surglavi_hf._build.frame_store import FrameStore
from surglavi_hf._engine.job import Context
from surglavi_hf._build.narration import Spoken, probe
from surglavi_hf._records import Sentence, Video, Window, row_id
from surglavi_hf._settings import WindowsSettings
from surglavi_hf._stages.decisions import decided_window, unless_blocked
from surglavi_hf._stages.cut.windows import make_windows, mark_bad_frames, mark_sentences

_SHAPING = {"window", "stride", "frames", "shared_grid", "filters", "min_words", "max_words", "language", "glossary"}


@dataclass(frozen=True)
class Cut:
    sentences: list[Sentence]
    windows: list[Window]


@dataclass(frozen=True)
class CutText:
    settings: WindowsSettings

    def __call__(self, video: Video, context: Context) -> Cut:
        found, spoken = probe(video, context), Spoken(self.settings)

        def cut() -> Cut:
            sentences = mark_sentences(spoken(video, context), self.settings)
            return Cut(sentences, make_windows(sentences, found.info.duration, self.settings))

        inputs = spoken.inputs(video, found), self.settings.model_dump(include=_SHAPING)
        return context.work.cached(found.digest, "windows", inputs, Cut, cut)

    def decided(self, video: Video, context: Context) -> list[Window]:
        duration, decisions = probe(video, context).info.duration, video.edits.decisions
        return [
            unless_blocked(
                decided_window(window, decisions.get(window_id(video, window)), duration, self.settings), video.edits
            )
            for window in self(video, context).windows
        ]


@dataclass(frozen=True)
class TakeFrames:
    settings: WindowsSettings

    def __call__(self, video: Video, context: Context) -> tuple[list[Window], int]:
        """The windows, and the number of frames that do not decode."""
        windows = CutText(self.settings).decided(video, context)
        contrasts = FrameStore(video, context, self.settings).fill(kept_frame_times(windows))
        return mark_bad_frames(windows, contrasts, self.settings.filters), list(contrasts.values()).count(None)


def kept_frame_times(windows: Iterable[Window]) -> tuple[int, ...]:
    return tuple(sorted({time for window in windows if not window.reason for time in window.frame_times}))


def window_id(video: Video, window: Window) -> str:
    return row_id(video.id, "window", window.made_as or window.span)
