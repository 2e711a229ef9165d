"""The privacy screen over a batch: it raises flags, and turns those to be acted on into edits of each video."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from surglavi_hf._models.readers import NAME_MODEL, BertNames, download_name_model
from surglavi_hf._models.vision import download_vision_model
from surglavi_hf._errors import require_extra
from surglavi_hf._files import value_digest
from surglavi_hf._engine.batch import Batch
from surglavi_hf._engine.job import Context
from surglavi_hf._build.narration import Narrate, probe
from surglavi_hf._build.picture_steps import FindInsets, NameScenes, ReadOverlays
from surglavi_hf._records import Span, Video
from surglavi_hf._release.manifest import ScreenEntry
from surglavi_hf._release.review_folder import Flag, Review
from surglavi_hf._settings import VideoSettings
from surglavi_hf._stages.privacy.identifiers import Found, find_identifiers, find_in_label, redact, replacements
from surglavi_hf._stages.privacy.sightings import Sighting, inset_people, inset_times, overlays, people_and_rooms


@dataclass(frozen=True)
class _Identifiers:
    name: Found
    details: Found
    speech: Found


@dataclass(frozen=True)
class _FindIdentifiers:
    settings: VideoSettings

    def __call__(self, video: Video, context: Context) -> _Identifiers:
        found, narrate = probe(video, context), Narrate(self.settings)
        details = [
            t for t in (video.title, video.procedure, video.specialty, video.subject, *video.columns.values()) if t
        ]

        def find() -> _Identifiers:
            names = context.model(BertNames, BertNames)

            def within(texts: Iterable[str]) -> Found:
                return {value: kind for text in texts for value, kind in find_identifiers(text, names).items()}

            spoken = within(sentence.text for sentence in narrate(video, context).sentences)
            labels = {value: kind for text in details for value, kind in find_in_label(text, names).items()}
            return _Identifiers(find_in_label(video.id, names), labels | within(details), spoken)

        inputs = narrate.inputs(video, found), video.id, details
        return context.work.cached(found.digest, "identifiers", inputs, _Identifiers, find)


@dataclass(frozen=True)
class _Seen:
    kinds: dict[int, str]
    insets: dict[int, bool]
    texts: dict[int, list[Sighting]]


@dataclass(frozen=True)
class _ScreenFrames:
    """Three looks in one step, so that each worker starts, and loads each model, only once."""

    model: str
    times: tuple[int, ...]

    def __call__(self, video: Video, context: Context) -> _Seen:
        duration = probe(video, context).info.duration

        def third(number: int) -> Context:
            return replace(context, set_done=lambda done: context.set_done((number * duration + done) / 3))

        return _Seen(
            NameScenes(self.model, self.times, reuse=False)(video, third(0)),
            FindInsets(self.model, inset_times(self.times))(video, third(1)),
            ReadOverlays(self.times)(video, third(2)),
        )


class Screen:
    """Does nothing unless the settings ask for the screen."""

    def __init__(self, batch: Batch, settings: VideoSettings, review: Review) -> None:
        self._batch, self._settings, self._review = batch, settings, review
        self._flags: dict[str, list[Flag]] = defaultdict(list)
        self._saw_pictures = False
        if settings.screen:
            require_extra("screen", "The privacy screen", "torch", "transformers", "rapidocr")
        elif "confirmed" in review.flags.values():
            batch.reporter.warn("Identifiers that were confirmed in review stay in, since this build has no --screen.")

    @property
    def flags(self) -> list[Flag]:
        return [flag for video in self._batch.videos for flag in self._flags[video.id]]

    @property
    def models(self) -> dict[str, dict[str, str]]:
        pictures = {"overlay text": {"name": "RapidOCR"}} if self._saw_pictures else {}
        return {"names": {"name": NAME_MODEL}} | pictures if self._settings.screen else {}

    def text(self) -> None:
        if self._settings.screen:
            self._batch.run("Screening text", _FindIdentifiers(self._settings), download_name_model)
            self._batch.update(self._with_text_flags)

    def pictures(self, times_of: Callable[[Video], Iterable[int]]) -> None:
        if not self._settings.screen:
            return
        self._saw_pictures, model = True, self._settings.vision_model
        times = {video.id: tuple(sorted(set(times_of(video)))) for video in self._batch.videos}
        steps = {name: _ScreenFrames(model, own) for name, own in times.items()}
        self._batch.run("Screening frames", steps, lambda: (download_vision_model(model), download_name_model()))
        self._batch.update(lambda video: self._with_picture_flags(video, self._batch.result(steps[video.id], video)))

    def summary(self, kept: Mapping[str, list[tuple[Span, str]]]) -> ScreenEntry | None:
        """`kept` has the span and all the text of each kept row, by video."""
        if not self._settings.screen:
            return None
        unsettled = [flag for flag in self.flags if flag.state == "open"]
        whole_videos = self._settings.source_videos
        shown = sum(whole_videos or _is_on_a_row(flag, kept[flag.video]) for flag in unsettled)
        in_removed = sum(
            f.place == "speech" and not whole_videos and not _is_on_a_row(f, kept[f.video]) for f in unsettled
        )
        if shown:
            self._batch.reporter.warn(
                f"Open privacy flags: {shown:,}. Settle them in `surglavi-hf review`, and build again."
            )
        kinds = dict(sorted(Counter(flag.kind for flag in self.flags).items()))
        return ScreenEntry(flags=kinds, open_flags=shown, open_in_removed_text=in_removed, pictures=self._saw_pictures)

    def _ruled(self, flag: Flag, digest: str, automatic: bool) -> Flag:
        """Its id holds what was found, so a ruling never covers something that the reviewer has not seen."""
        flag.id = value_digest(digest, flag.kind, flag.place, flag.text or repr(flag.spans))[:16]
        ruling = self._review.flags.get(flag.id)
        flag.state = "cleared" if ruling == "cleared" else "removed" if ruling or automatic else "open"
        return flag

    def _with_text_flags(self, video: Video) -> Video:
        digest, automatic = self._batch.result(probe, video).digest, self._settings.flagged_text == "replace"
        found = self._batch.result(_FindIdentifiers(self._settings), video)
        sentences = self._batch.result(Narrate(self._settings), video).sentences
        flags = [
            Flag(id="", video="", kind=k, place="details", text=v) for v, k in (found.name | found.details).items()
        ]
        for value, kind in found.speech.items():
            table = replacements([(value, kind)])
            spans = [sentence.span for sentence in sentences if redact(sentence.text, table) != sentence.text]
            flags.append(Flag(id="", video="", kind=kind, place="speech", text=value, spans=spans))
        removed = [flag for flag in flags if self._ruled(flag, digest, automatic).state == "removed"]
        table = replacements((flag.text, flag.kind) for flag in removed)

        def clean(text: str | None) -> str | None:
            # In a label such as DOE_JANE, what was found is not spelt as it stands, and so all of it goes.
            stays = any(flag.text not in (text or "") and _squeezed(flag.text) in _squeezed(text) for flag in removed)
            return text and ("[REMOVED]" if stays and redact(text, table) == text else redact(text, table))

        name = video.id
        if any(flag.text in found.name for flag in removed) or clean(name) != name:
            name = f"video-{value_digest(digest, video.path.name)[:8]}"
            self._batch.reporter.warn(
                f"{video.path.name} is published as {name}. To choose its name, give it an id in videos.csv."
            )
        self._flags[name] = [flag.model_copy(update={"video": name}) for flag in flags]
        return replace(
            video,
            id=name,
            title=clean(video.title),
            procedure=clean(video.procedure),
            specialty=clean(video.specialty),
            subject=clean(video.subject),
            columns={column: clean(value) for column, value in video.columns.items()},
            edits=replace(video.edits, replacements=table),
        )

    def _with_picture_flags(self, video: Video, seen: _Seen) -> Video:
        digest, action = self._batch.result(probe, video).digest, self._settings.flagged_frames
        in_corners = (("face", span) for span in inset_people(seen.kinds, seen.insets))
        flags = [
            Flag(id="", video=video.id, kind=kind, place="picture", spans=[span])
            for kind, span in (*people_and_rooms(seen.kinds), *in_corners)
        ]
        flags += [
            Flag(
                id="",
                video=video.id,
                kind="overlay",
                place="picture",
                text=" | ".join(o.texts),
                spans=o.spans,
                box=o.box,
            )
            for o in overlays(seen.texts)
        ]
        self._flags[video.id] += flags
        removed = [flag for flag in flags if self._ruled(flag, digest, action != "flag").state == "removed"]
        masks = tuple(flag.box for flag in removed if flag.box and action != "drop")
        blocked = tuple(span for flag in removed if flag.box not in masks for span in flag.spans)
        return replace(video, edits=replace(video.edits, masks=video.edits.masks + masks, blocked=blocked))


def _is_on_a_row(flag: Flag, rows: list[tuple[Span, str]]) -> bool:
    if flag.place == "speech":
        table = replacements([(flag.text, flag.kind)])
        return any(redact(text, table) != text for _, text in rows)
    return flag.place == "details" or any(span.overlaps(flagged) for span, _ in rows for flagged in flag.spans)


def _squeezed(text: str | None) -> str:
    return "".join(filter(str.isalnum, (text or "").casefold()))
