"""The windows build: its step for one video, and the draft of its release."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from surglavi_hf._pipeline.batch import Batch
from surglavi_hf._pipeline.collection import Collection, Counts
from surglavi_hf._pipeline.frame_store import FrameStore
from surglavi_hf._pipeline.job import Context
from surglavi_hf._pipeline.narration import Narrate, narrate_all, probe
from surglavi_hf._pipeline.work import WorkFolder
from surglavi_hf._records import Reason, Sentence, Video, Window, row_id
from surglavi_hf._release.draft import Draft, Row, count_reasons
from surglavi_hf._release.rows import sentence_rows
from surglavi_hf._release.schema import windows_configs
from surglavi_hf._settings import WindowsSettings
from surglavi_hf._sources.folder import Folder
from surglavi_hf._stages.windows import make_windows, mark_bad_frames, mark_sentences
from surglavi_hf._text.chat import completion_turns, prompt_turns

_SHAPING = {"window", "stride", "frames", "shared_grid", "filters", "min_words", "max_words", "language", "glossary"}
_FUNNEL = [
    Reason.NO_NARRATION,
    Reason.HALLUCINATION,
    Reason.PHRASE_LOOP,
    Reason.OTHER_LANGUAGE,
    Reason.NON_VISUAL,
    Reason.TOO_FEW_WORDS,
    Reason.TOO_MANY_WORDS,
    Reason.BAD_FRAMES,
]


@dataclass(frozen=True)
class Cut:
    sentences: list[Sentence]
    windows: list[Window]
    undecodable: int = 0


@dataclass(frozen=True)
class CutWindows:
    settings: WindowsSettings

    def __call__(self, video: Video, context: Context) -> Cut:
        found, narrate = probe(video, context), Narrate(self.settings)

        def cut_text() -> Cut:
            sentences = mark_sentences(narrate(video, context).sentences, self.settings)
            return Cut(sentences, make_windows(sentences, found.info.duration, self.settings))

        inputs = narrate.inputs(video, found), self.settings.model_dump(include=_SHAPING)
        cut = context.work.cached(found.digest, "windows", inputs, Cut, cut_text)
        times = {time for window in cut.windows if not window.reason for time in window.frame_times}
        contrasts = self.store(context.work, found.digest).fill(video.path, times, context.set_done)
        windows = mark_bad_frames(cut.windows, contrasts, self.settings.filters)
        return replace(cut, windows=windows, undecodable=list(contrasts.values()).count(None))

    def store(self, work: WorkFolder, video_digest: str) -> FrameStore:
        return FrameStore(work, video_digest, self.settings.jpeg_quality, self.settings.max_size)


def draft_windows(folder: Folder, batch: Batch, settings: WindowsSettings) -> Draft:
    narrate_all(batch, settings)
    step = CutWindows(settings)
    batch.run("Taking frames", step)
    counts = {}
    for video in batch.videos:
        cut = batch.result(step, video)
        kept = sum(not window.reason for window in cut.windows)
        dropped = count_reasons(window.reason for window in cut.windows)
        counts[video.id] = Counts(kept, dropped, count_reasons(sentence.reason for sentence in cut.sentences))
        if cut.undecodable:
            batch.reporter.warn(f"{video.path.name} is damaged: {cut.undecodable} of its frames do not decode.")
        if cut.sentences and not kept:
            batch.reporter.warn(f"{video.path.name} gives no rows: all its windows were dropped.")
    collection = Collection(folder, batch, settings, counts)

    def rows(config: str, split: str) -> Iterator[Row]:
        for video in collection.videos_in(split):
            if config == "videos":
                yield collection.video_row(video)
            elif config == "sentences":
                yield from sentence_rows(video.id, batch.result(step, video).sentences)
            elif config == "unfiltered":
                for window in batch.result(step, video).windows:
                    yield _row(video, window) | {"filter_reason": window.reason and str(window.reason)}
            else:
                yield from _chat_rows(video, batch, step)

    return Draft(collection.manifest("windows", _FUNNEL), windows_configs(folder.columns), rows, collection.failures)


def _chat_rows(video: Video, batch: Batch, step: CutWindows) -> Iterator[Row]:
    settings = step.settings
    prompt = prompt_turns(settings.system_prompt, settings.user_prompt, settings.frames)
    with step.store(batch.work, batch.result(probe, video).digest).reader() as read_jpeg:
        for window in batch.result(step, video).windows:
            if not window.reason:
                yield _row(video, window) | {
                    "images": [{"bytes": read_jpeg(time), "path": None} for time in window.frame_times],
                    "prompt": prompt,
                    "completion": completion_turns(window.narration),
                }


def _row(video: Video, window: Window) -> Row:
    return {
        "id": row_id(video.id, "window", window.span),
        "video": video.id,
        "t_start": window.span.start / 1000,
        "t_end": window.span.end / 1000,
        "narration": window.narration,
        "text_source": window.source,
        "speech_share": window.speech_share,
        "procedure_type": video.procedure,
        "frame_times": [time / 1000 for time in window.frame_times],
    }
