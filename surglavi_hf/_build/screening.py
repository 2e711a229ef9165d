"""The privacy screen's steps. They only raise flags: `protection` rules on them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

from surglavi_hf._build.picture_steps import find_insets, name_scenes, read_overlays
from surglavi_hf._engine.batch import Batch
from surglavi_hf._engine.job import Context
from surglavi_hf._errors import require_extra
from surglavi_hf._media.fingerprint import print_times
from surglavi_hf._models.downloads import describe_model
from surglavi_hf._models.readers import NAME_MODEL, BertNames, download_name_model
from surglavi_hf._models.vision import download_vision_model
from surglavi_hf._records import Corpus, Video
from surglavi_hf._release.review_folder import Flag
from surglavi_hf._settings import VideoSettings
from surglavi_hf._stages.privacy.identifiers import Found, find_identifiers, find_in_label, redact, replacements
from surglavi_hf._stages.privacy.sightings import inset_people, inset_times, overlays, people_and_rooms


@dataclass(frozen=True)
class _Identifiers:
    name: Found
    details: Found
    speech: Found


def require_screen() -> None:
    require_extra("screen", "The privacy screen", "torch", "transformers", "rapidocr")


def screen_text(corpus: Corpus, batch: Batch) -> Corpus:
    corpus = batch.run("Screening text", corpus, _flag_text, download_name_model)
    return corpus.noting(models={"names": {"name": NAME_MODEL}})


def screen_pictures(corpus: Corpus, settings: VideoSettings, batch: Batch) -> Corpus:
    model, step = settings.vision_model, partial(_flag_pictures, settings=settings)
    corpus = batch.run("Screening frames", corpus, step, lambda: (download_vision_model(model), download_name_model()))
    return corpus.noting(models={"overlay text": {"name": "RapidOCR"}, "picture": describe_model(model)})


def _flag_text(video: Video, context: Context) -> Video:
    details = [t for t in (video.title, video.procedure, video.specialty, video.subject, *video.columns.values()) if t]

    def find() -> _Identifiers:
        names = context.model(BertNames, BertNames)

        def within(texts: Iterable[str]) -> Found:
            return {value: kind for text in texts for value, kind in find_identifiers(text, names).items()}

        spoken = within(sentence.text for sentence in video.sentences)
        labels = {value: kind for text in details for value, kind in find_in_label(text, names).items()}
        return _Identifiers(find_in_label(video.id, names), labels | within(details), spoken)

    found = context.work.cached(video.digest, "identifiers", (video.text_key, video.id, details), _Identifiers, find)
    flags = [Flag(kind=kind, place="details", text=value) for value, kind in (found.name | found.details).items()]
    for value, kind in found.speech.items():
        table = replacements([(value, kind)])
        spans = [sentence.span for sentence in video.sentences if redact(sentence.text, table) != sentence.text]
        flags.append(Flag(kind=kind, place="speech", text=value, spans=spans))
    return replace(video, flags=(*video.flags, *flags))


def _flag_pictures(video: Video, context: Context, settings: VideoSettings) -> Video:
    """Three looks in one step, so that each worker starts, and loads each model, only once."""
    times = _published_times(video, settings)

    def third(number: int) -> Context:
        return replace(context, set_done=lambda done: context.set_done((number * video.length + done) / 3))

    kinds = name_scenes(video, third(0), settings.vision_model, times, reuse=False)
    insets = find_insets(video, third(1), settings.vision_model, inset_times(times))
    in_corners = (("face", span) for span in inset_people(kinds, insets))
    flags = [Flag(kind=kind, place="picture", spans=[span]) for kind, span in (*people_and_rooms(kinds), *in_corners)]
    for overlay in overlays(read_overlays(video, third(2), times)):
        text = " | ".join(overlay.texts)
        flags.append(Flag(kind="overlay", place="picture", text=text, spans=overlay.spans, box=overlay.box))
    return replace(video, flags=(*video.flags, *flags))


def _published_times(video: Video, settings: VideoSettings) -> tuple[int, ...]:
    """The stored frames, and one a second of what `clips` and `source_videos` publish."""
    assert video.info
    kept, moving = video.kept, print_times(video.info) if settings.source_videos or settings.clips else []
    moving = [t for t in moving if settings.source_videos or any(row.span.start <= t < row.span.end for row in kept)]
    return tuple(sorted({*moving, *(time for row in kept for time in row.frame_times)}))
