"""The windows build."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from surglavi_hf._models.downloads import describe_model
from surglavi_hf._models.vision import download_vision_model
from surglavi_hf._build.build import Build, Candidate
from surglavi_hf._build.frame_store import FrameStore
from surglavi_hf._build.picture_steps import NameScenes
from surglavi_hf._build.window_steps import CutText, TakeFrames, kept_frame_times, window_id
from surglavi_hf._records import Reason, Sentence, Video, Window
from surglavi_hf._release.draft import Row
from surglavi_hf._release.schema import Config, windows_configs
from surglavi_hf._settings import WindowsSettings
from surglavi_hf._stages.filters.scenes import SURGICAL
from surglavi_hf._release.chat import completion_turns, prompt_turns


class WindowsBuild(Build[WindowsSettings]):
    KIND = "windows"
    FUNNEL = (
        Reason.NO_NARRATION,
        Reason.HALLUCINATION,
        Reason.PHRASE_LOOP,
        Reason.OTHER_LANGUAGE,
        Reason.NON_VISUAL,
        Reason.TOO_FEW_WORDS,
        Reason.TOO_MANY_WORDS,
        Reason.BAD_FRAMES,
    )

    @classmethod
    def own_configs(cls, settings: WindowsSettings, columns: Sequence[str]) -> list[Config]:
        return windows_configs(columns)

    def make_rows(self) -> None:
        batch, settings, cut = self.batch, self.settings, CutText(self.settings)
        batch.run("Cutting windows", cut)
        self.screen.pictures(self._published_times)
        batch.run("Taking frames", TakeFrames(settings))
        self._scenes: dict[str, NameScenes] = {}
        for video in batch.videos:
            windows, undecodable = batch.result(TakeFrames(settings), video)
            self.tally.see((window_id(video, w), w.narration) for w in batch.result(cut, video).windows)
            if undecodable:
                batch.reporter.warn(f"{video.path.name} is damaged: {undecodable} of its frames do not decode.")
            if settings.visual_filter:
                self._scenes[video.id] = NameScenes(settings.vision_model, kept_frame_times(windows))
        if settings.visual_filter:
            batch.run("Judging pictures", self._scenes, lambda: download_vision_model(settings.vision_model))
        if settings.visual_filter or settings.screen:
            self.models["picture"] = describe_model(settings.vision_model)

    def candidates(self, video: Video) -> list[Candidate]:
        return [Candidate(window_id(video, w), w.span, w.narration, w.reason) for w in self._windows(video)]

    def sentences(self, video: Video) -> list[Sentence]:
        return self.batch.result(CutText(self.settings), video).sentences

    def own_rows(self, config: str, video: Video, about: Row) -> Iterator[Row]:
        if config == "unfiltered":
            yield from (_row(video, w) | {"filter_reason": w.reason and str(w.reason)} for w in self._windows(video))
            return
        prompt = prompt_turns(self.settings.system_prompt, self.settings.user_prompt, self.settings.frames)
        with FrameStore(video, self.batch.looking, self.settings).reader() as read_jpeg:
            for window in (window for window in self._windows(video) if not window.reason):
                yield _row(video, window) | {
                    "images": [{"bytes": read_jpeg(time), "path": None} for time in window.frame_times],
                    "prompt": prompt,
                    "completion": completion_turns(window.narration),
                }

    def _published_times(self, video: Video) -> list[int]:
        windows = self.batch.result(CutText(self.settings).decided, video)
        return [
            *kept_frame_times(windows),
            *self.moving_picture_times(video, [w.span for w in windows if not w.reason]),
        ]

    def _windows(self, video: Video) -> list[Window]:
        windows, _ = self.batch.result(TakeFrames(self.settings), video)
        if not self.settings.visual_filter:
            return windows
        kinds = self.batch.result(self._scenes[video.id], video)

        def passes(window: Window) -> bool:
            return 2 * sum(kinds[time] in SURGICAL for time in window.frame_times) > len(window.frame_times)

        return [w if w.reason or w.accepted or passes(w) else replace(w, reason=Reason.NOT_SURGICAL) for w in windows]


def _row(video: Video, window: Window) -> Row:
    return {
        "id": window_id(video, window),
        "video": video.id,
        "t_start": window.span.start / 1000,
        "t_end": window.span.end / 1000,
        "narration": window.narration,
        "text_source": window.source,
        "speech_share": window.speech_share,
        "procedure_type": video.procedure,
        "frame_times": [time / 1000 for time in window.frame_times],
    }
