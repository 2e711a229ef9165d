"""The steps that look at frames with a model."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from PIL import Image

from surglavi_hf._models.downloads import model_identity
from surglavi_hf._models.readers import BertNames, Ocr
from surglavi_hf._models.vision import SigLip
from surglavi_hf._build.decoding import decode
from surglavi_hf._engine.job import Context
from surglavi_hf._build.narration import probe
from surglavi_hf._records import Span, Video
from surglavi_hf._stages.privacy.identifiers import find_in_label
from surglavi_hf._stages.filters.scenes import FRAMES_PER_CLIP, SceneReader, Vote, scene_prompts
from surglavi_hf._stages.privacy.sightings import Sighting
from surglavi_hf._stages.cut.windows import frame_times

_AT_ONCE = 32

T = TypeVar("T")


@dataclass(frozen=True)
class _Looking:
    model: str

    def _inputs(self, video: Video) -> object:
        return model_identity(self.model), scene_prompts(), video.edits.masks

    def _reader(self, context: Context, reuse: bool = True) -> SceneReader:
        return SceneReader(context.model(self.model, lambda: SigLip(self.model, list(scene_prompts()))), reuse)


@dataclass(frozen=True)
class VoteOnClips(_Looking):
    spans: tuple[Span, ...]

    def __call__(self, video: Video, context: Context) -> dict[Span, Vote]:
        spans = {f"{span.start}-{span.end}": span for span in self.spans}

        def vote(keys: list[str]) -> dict[str, Vote]:
            reader, votes = self._reader(context), {}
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

        entry = context.work.entry(probe(video, context).digest, "votes", self._inputs(video))
        return {spans[key]: v for key, v in context.work.cached_items(entry, spans, dict[str, Vote], vote).items()}


@dataclass(frozen=True)
class NameScenes(_Looking):
    times: tuple[int, ...]
    reuse: bool = True

    def __call__(self, video: Video, context: Context) -> dict[int, str]:
        """The kind of each frame; "" for one that does not decode."""

        def name(times: list[int]) -> dict[int, str]:
            reader, kinds = self._reader(context, self.reuse), dict.fromkeys(times, "")
            frames = ((time, reader.scorer.shrink(image)) for time, image in decode(video, context, times) if image)
            for some in _batches(frames):
                kinds |= zip((time for time, _ in some), reader.kinds([image for _, image in some]), strict=True)
            return kinds

        entry = context.work.entry(probe(video, context).digest, "scenes", [self._inputs(video), self.reuse])
        return context.work.cached_items(entry, self.times, dict[int, str], name)


@dataclass(frozen=True)
class FindInsets(_Looking):
    times: tuple[int, ...]

    def __call__(self, video: Video, context: Context) -> dict[int, bool]:
        """Whether a corner of each frame shows a person."""

        def find(times: list[int]) -> dict[int, bool]:
            reader = self._reader(context)
            return {t: bool(image and reader.has_inset_person(image)) for t, image in decode(video, context, times)}

        entry = context.work.entry(probe(video, context).digest, "insets", self._inputs(video))
        return context.work.cached_items(entry, self.times, dict[int, bool], find)


@dataclass(frozen=True)
class ReadOverlays:
    times: tuple[int, ...]

    def __call__(self, video: Video, context: Context) -> dict[int, list[Sighting]]:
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

        entry = context.work.entry(probe(video, context).digest, "sightings", video.edits.masks)
        return context.work.cached_items(entry, self.times, dict[int, list[Sighting]], read)


def _batches(items: Iterable[T]) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, _AT_ONCE)):
        yield batch
