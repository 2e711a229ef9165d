"""The steps that look at frames with a model."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from PIL import Image

from surglavi_hf._build.decoding import decode
from surglavi_hf._engine.job import Context
from surglavi_hf._models.downloads import model_identity
from surglavi_hf._models.readers import BertNames, Ocr
from surglavi_hf._models.vision import SigLip
from surglavi_hf._records import Reason, Segment, Span, Video
from surglavi_hf._stages.cut.windows import frame_times
from surglavi_hf._stages.filters.rows import with_picture_verdicts
from surglavi_hf._stages.filters.scenes import FRAMES_PER_CLIP, SURGICAL, SceneReader, Vote, scene_prompts
from surglavi_hf._stages.privacy.identifiers import find_in_label
from surglavi_hf._stages.privacy.sightings import Sighting

_AT_ONCE = 32

T = TypeVar("T")


def judge_clips(video: Video, context: Context, model: str) -> Video:
    votes = vote_on_clips(video, context, model, [clip.span for clip in video.segments if clip.level == "fine"])
    return replace(video, segments=tuple(with_picture_verdicts(video.segments, votes)))


def judge_windows(video: Video, context: Context, model: str) -> Video:
    """Goes by the very frames that the windows carry."""
    kinds = name_scenes(video, context, model, sorted({time for row in video.kept for time in row.frame_times}))

    def judged(window: Segment) -> Segment:
        if window.reason or window.accepted:
            return window
        passes = 2 * sum(kinds[time] in SURGICAL for time in window.frame_times) > len(window.frame_times)
        return window if passes else window.marked(Reason.NOT_SURGICAL)

    return video.map(judged)


def vote_on_clips(video: Video, context: Context, model: str, clips: Sequence[Span]) -> dict[Span, Vote]:
    spans = {f"{span.start}-{span.end}": span for span in clips}

    def vote(keys: list[str]) -> dict[str, Vote]:
        reader, votes = _reader(context, model), {}
        users = defaultdict(list)
        for key in keys:
            for index, time in enumerate(frame_times(spans[key], FRAMES_PER_CLIP)):
                users[time].append((key, index))
        gathered: dict[str, dict[int, Image.Image | None]] = defaultdict(dict)
        for time, image in decode(video, context, users):
            small = image and reader.scorer.shrink(image)
            for key, index in users[time]:
                gathered[key][index] = small
                if len(gathered[key]) == FRAMES_PER_CLIP:
                    votes[key] = reader.vote([frame for _, frame in sorted(gathered.pop(key).items())])
        return votes

    entry = context.work.entry(video.digest, "votes", _key(video, model))
    return {spans[key]: v for key, v in context.work.cached_items(entry, spans, dict[str, Vote], vote).items()}


def name_scenes(video: Video, context: Context, model: str, times: Sequence[int], reuse: bool = True) -> dict[int, str]:
    """The kind of each frame; "" for one that does not decode."""

    def name(times: list[int]) -> dict[int, str]:
        reader, kinds = _reader(context, model, reuse), dict.fromkeys(times, "")
        frames = ((time, reader.scorer.shrink(image)) for time, image in decode(video, context, times) if image)
        for some in _batches(frames):
            kinds |= zip((time for time, _ in some), reader.kinds([image for _, image in some]), strict=True)
        return kinds

    entry = context.work.entry(video.digest, "scenes", [_key(video, model), reuse])
    return context.work.cached_items(entry, times, dict[int, str], name)


def find_insets(video: Video, context: Context, model: str, times: Sequence[int]) -> dict[int, bool]:
    """Whether a corner of each frame shows a person."""

    def find(times: list[int]) -> dict[int, bool]:
        reader = _reader(context, model)
        return {t: bool(image and reader.has_inset_person(image)) for t, image in decode(video, context, times)}

    entry = context.work.entry(video.digest, "insets", _key(video, model))
    return context.work.cached_items(entry, times, dict[int, bool], find)


def read_overlays(video: Video, context: Context, times: Sequence[int]) -> dict[int, list[Sighting]]:
    """The lines of text in each frame that hold an identifier."""

    def read(times: list[int]) -> dict[int, list[Sighting]]:
        ocr, names = context.model(Ocr, lambda: Ocr(context.threads)), context.model(BertNames, BertNames)
        verdicts: dict[str, bool] = {}
        sightings: dict[int, list[Sighting]] = {}
        for time, image in decode(video, context, times):
            lines = ocr.read(image) if image else []
            verdicts |= {text: bool(find_in_label(text, names)) for text, _ in lines if text not in verdicts}
            sightings[time] = [Sighting(text, box) for text, box in lines if verdicts[text]]
        return sightings

    entry = context.work.entry(video.digest, "sightings", video.edits.masks)
    return context.work.cached_items(entry, times, dict[int, list[Sighting]], read)


def _key(video: Video, model: str) -> object:
    return model_identity(model), scene_prompts(), video.edits.masks


def _reader(context: Context, model: str, reuse: bool = True) -> SceneReader:
    return SceneReader(context.model(model, lambda: SigLip(model, list(scene_prompts()))), reuse)


def _batches(items: Iterable[T]) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, _AT_ONCE)):
        yield batch
