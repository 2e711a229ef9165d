"""The two ways to segment, judge and enrich narration: on this machine alone, or with a language model."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

from surglavi_hf._models.embedding import MODEL, MiniLM, download_embedder
from surglavi_hf._models.language import ChatServer, RunStoppedError
from surglavi_hf._errors import SurgLaViError
from surglavi_hf._files import value_digest
from surglavi_hf._engine.batch import Batch
from surglavi_hf._engine.job import Context
from surglavi_hf._build.narration import Spoken, probe
from surglavi_hf._records import LEVELS, Clip, Level, Sentence, Video
from surglavi_hf._settings import HierarchySettings, ServerOptions
from surglavi_hf._stages.captions.asking import EARLIER_CAPTIONS, Asker, load_prompts
from surglavi_hf._stages.cut.clips import Piece, make_pieces
from surglavi_hf._stages.filters.descriptive import DescriptiveClassifier, clip_score
from surglavi_hf._stages.captions.faithfulness import unfaithful
from surglavi_hf._stages.cut.segment import Cuts, segment
from surglavi_hf._stages.filters.text_filters import mark_invented

T = TypeVar("T")
Labels = dict[str, str]


class Curator(Protocol):
    models: dict[str, dict[str, str]]
    made_by: dict[str, str]

    def cut_and_judge(self) -> dict[str, list[Piece]]:
        """By video id, with `is_descriptive` set unless that filter is off."""

    def enrich(self, clips: dict[str, list[Clip]]) -> dict[str, tuple[list[Clip], Labels]]:
        """By video id: the clips, and labels for those of procedure, subject and specialty that the video lacks."""


def real_sentences(video: Video, context: Context, settings: HierarchySettings) -> list[Sentence]:
    """Without what a recogniser made up, which goes into no clip at any level."""
    return [sentence for sentence in mark_invented(Spoken(settings)(video, context)) if not sentence.reason]


def released_levels(settings: HierarchySettings) -> list[Level]:
    return [level for level in LEVELS if level in settings.levels and (settings.segmentation or level == "fine")]


def _pieces(video: Video, sentences: Sequence[Sentence], cuts: Cuts | None, settings: HierarchySettings) -> list[Piece]:
    cuts = cuts if settings.segmentation and cuts else {"fine": list(range(1, len(sentences)))}
    return make_pieces(video.id, sentences, cuts, released_levels(settings))


@dataclass(frozen=True)
class _Reading:
    cuts: Cuts
    scores: list[float]


@dataclass(frozen=True)
class _ReadLocally:
    settings: HierarchySettings

    def __call__(self, video: Video, context: Context) -> _Reading:
        def read() -> _Reading:
            embedder = context.model(MiniLM, lambda: MiniLM(context.threads))
            classifier = context.model(DescriptiveClassifier, lambda: DescriptiveClassifier(embedder))
            sentences = real_sentences(video, context, self.settings)
            texts = [sentence.text for sentence in sentences]
            vectors = embedder.embed(texts)
            scores = classifier.score(texts, vectors, self.settings.glossary)
            return _Reading(segment(sentences, vectors), scores.round(3).tolist())

        found = probe(video, context)
        inputs = Spoken(self.settings).inputs(video, found), self.settings.glossary
        return context.work.cached(found.digest, "segments", inputs, _Reading, read)


class LocalCurator:
    def __init__(self, batch: Batch, settings: HierarchySettings) -> None:
        self._batch, self._settings = batch, settings
        self._judges = settings.text_filter and settings.language == "en"
        if settings.text_filter and not self._judges:
            batch.reporter.warn(
                "The local text filter knows only English, so it is off. A language model can judge others."
            )
        self.models = {"sentence": {"name": MODEL}} if self._judges or settings.segmentation else {}
        self.made_by = {
            "t_start": "sentence embeddings, pauses and cue phrases"
            if settings.segmentation
            else "one clip per sentence",
            "is_descriptive": "a local classifier on sentence embeddings" if self._judges else "not judged",
            "caption": "the narration, unchanged",
        }

    def cut_and_judge(self) -> dict[str, list[Piece]]:
        step, result = _ReadLocally(self._settings), {}
        if self.models:
            self._batch.run("Segmenting", step, download_embedder)
        for video in self._batch.videos:
            sentences = real_sentences(video, self._batch.looking, self._settings)
            reading = self._batch.result(step, video) if self.models else None
            result[video.id] = _pieces(video, sentences, reading.cuts if reading else None, self._settings)
            if reading and self._judges:
                result[video.id] = [self._judged(piece, sentences, reading.scores) for piece in result[video.id]]
        return result

    def enrich(self, clips: dict[str, list[Clip]]) -> dict[str, tuple[list[Clip], Labels]]:
        return {name: (own, {}) for name, own in clips.items()}

    def _judged(self, piece: Piece, sentences: Sequence[Sentence], scores: Sequence[float]) -> Piece:
        own = slice(piece.first, piece.stop)
        score = clip_score([sentence.text for sentence in sentences[own]], scores[own])
        passed = score >= self._settings.text_threshold
        return replace(piece, clip=replace(piece.clip, descriptive_score=score, is_descriptive=passed))


class ModelCurator:
    def __init__(self, batch: Batch, settings: HierarchySettings, options: ServerOptions) -> None:
        assert options.llm_url
        assert settings.llm_model
        self._batch, self._settings, self._options = batch, settings, options
        self._prompts = load_prompts(options.llm_prompts)
        cache = batch.work.root / "replies"
        self.server = ChatServer(
            options.llm_url, settings.llm_model, cache, options.llm_requests_per_minute, options.llm_budget
        )
        # A local server's model often goes by its path.
        name = settings.llm_model
        name = (
            name.replace("\\", "/").rstrip("/").rpartition("/")[2]
            if name.startswith(("/", "~", ".")) or "\\" in name
            else name
        )
        self.models = {"language": {"name": name, "prompts": value_digest(self._prompts)[:12]}}
        self.made_by = {
            "t_start": "the language model, at sentence boundaries"
            if settings.segmentation
            else "one clip per sentence",
            "is_descriptive": "the language model" if settings.text_filter else "not judged",
            "caption": "the language model, from the narration and its context"
            if settings.enrich
            else "the narration, unchanged",
        }

    def cut_and_judge(self) -> dict[str, list[Piece]]:
        self._batch.reporter.note(f"The narration and titles go to the server at {self.server.host}.")

        def work(video: Video, asker: Asker) -> list[Piece]:
            sentences = real_sentences(video, self._batch.looking, self._settings)
            cuts = asker.segment([s.text for s in sentences]) if self._settings.segmentation else None
            pieces = _pieces(video, sentences, cuts, self._settings)
            if not self._settings.text_filter:
                return pieces
            texts = list(dict.fromkeys(p.clip.narration or "" for p in pieces if p.clip.level in self._settings.levels))
            verdicts = dict(zip(texts, asker.judge(texts), strict=True))
            return [
                replace(p, clip=replace(p.clip, is_descriptive=verdicts.get(p.clip.narration or ""))) for p in pieces
            ]

        return self._for_each_video("Segmenting", work)

    def enrich(self, clips: dict[str, list[Clip]]) -> dict[str, tuple[list[Clip], Labels]]:
        def work(video: Video, asker: Asker) -> tuple[list[Clip], Labels]:
            kept = [clip for clip in clips[video.id] if not clip.reason]
            if not kept or not self._settings.enrich:
                return clips[video.id], {}
            lacking = [name for name in ("procedure", "subject", "specialty") if not getattr(video, name)]
            speech = " ".join(s.text for s in real_sentences(video, self._batch.looking, self._settings))
            labels = {k: v for k, v in (asker.classify(video.title, speech) if lacking else {}).items() if k in lacking}
            procedure = video.procedure or labels.get("procedure")
            jobs = []
            for level in LEVELS:
                own = [clip for clip in kept if clip.level == level]
                jobs += [(clip, own[max(0, at - EARLIER_CAPTIONS) : at]) for at, clip in enumerate(own)]
            done = {
                clip.id: clip for clip in asker.map(lambda job: _enriched(asker, *job, video.title, procedure), jobs)
            }
            return [done.get(clip.id, clip) for clip in clips[video.id]], labels

        result = self._for_each_video("Enriching", work)
        self._batch.reporter.note(f"This run made {self.server.requests:,} requests, of {self.server.tokens:,} tokens.")
        return result

    def _for_each_video(self, label: str, work: Callable[[Video, Asker], T]) -> dict[str, T]:
        videos, results, width = self._batch.videos, {}, self._options.llm_concurrency
        with (
            ThreadPoolExecutor(width) as requests,
            ThreadPoolExecutor(width) as pool,
            self._batch.reporter.task(label, len(videos)) as set_done,
        ):
            asker = Asker(self.server, self._prompts, self._settings.llm_context, requests.map)
            futures = {pool.submit(work, video, asker): video for video in videos}
            try:
                for done, future in enumerate(as_completed(futures), 1):
                    video = futures[future]
                    try:
                        results[video.id] = future.result()
                    except RunStoppedError:
                        raise
                    except SurgLaViError as error:
                        self._batch.fail(video, f"{video.path.name}: {error}")
                    set_done(done)
            finally:
                for executor in (pool, requests):
                    executor.shutdown(wait=False, cancel_futures=True)
        return results


def _enriched(asker: Asker, clip: Clip, before: Sequence[Clip], title: str | None, procedure: str | None) -> Clip:
    narration, earlier = clip.narration or "", [other.narration or "" for other in before]
    caption = asker.enrich(narration, clip.level, earlier, title, procedure)
    if caption is None:
        return replace(clip, caption_flag="too_long")
    if flag := unfaithful(caption, narration, [*earlier, title or "", procedure or ""]):
        return replace(clip, caption_flag=flag)
    return replace(clip, caption=caption, caption_source="enriched")
