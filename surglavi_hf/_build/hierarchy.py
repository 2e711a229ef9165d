"""The hierarchy build: transcribe, segment, filter twice, enrich."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from surglavi_hf._models.downloads import describe_model
from surglavi_hf._models.vision import download_vision_model
from surglavi_hf._errors import require_extra
from surglavi_hf._engine.batch import Batch
from surglavi_hf._build.build import Build, Candidate
from surglavi_hf._build.curators import Curator, Labels, LocalCurator, ModelCurator, released_levels
from surglavi_hf._build.frame_store import FrameStore, StoreFrames
from surglavi_hf._build.narration import Spoken
from surglavi_hf._build.picture_steps import VoteOnClips
from surglavi_hf._records import Clip, Reason, Sentence, Video
from surglavi_hf._release.draft import Row
from surglavi_hf._release.review_folder import Review
from surglavi_hf._release.rows import clip_rows
from surglavi_hf._release.schema import FRAMES, Config, hierarchy_configs
from surglavi_hf._settings import HierarchySettings, ServerOptions
from surglavi_hf._stages.cut.clips import Piece, marked, with_picture_verdicts
from surglavi_hf._stages.decisions import decided_clip, unless_blocked
from surglavi_hf._stages.cut.parents import link_parents
from surglavi_hf._stages.filters.scenes import FRAMES_PER_CLIP
from surglavi_hf._stages.filters.text_filters import mark_invented
from surglavi_hf._stages.cut.windows import frame_times

_COLUMN_OF = {"procedure": "procedure_type", "subject": "subject", "specialty": "specialty"}


class HierarchyBuild(Build[HierarchySettings]):
    KIND = "hierarchy"
    FUNNEL = (Reason.NOT_SURGICAL, Reason.NOT_DESCRIPTIVE)

    def __init__(self, batch: Batch, settings: HierarchySettings, review: Review) -> None:
        super().__init__(batch, settings, review)
        self._made: dict[str, list[Clip]] = {}
        self._labels: dict[str, Labels] = {}

    @classmethod
    def own_configs(cls, settings: HierarchySettings, columns: Sequence[str]) -> list[Config]:
        return [*hierarchy_configs(columns), *[FRAMES] * bool(settings.embed_frames)]

    def process(self) -> None:
        options, settings = self.batch.options, self.settings
        if settings.visual_filter:
            require_extra("vision", "The visual filter (see --no-visual-filter)", "torch", "transformers")
        if isinstance(options, ServerOptions) and options.llm_url:
            self._curator: Curator = ModelCurator(self.batch, settings, options)
        else:
            self._curator = LocalCurator(self.batch, settings)
        super().process()

    def make_rows(self) -> None:
        pieces = self._curator.cut_and_judge()
        if self.settings.visual_filter:
            pieces = self._judge_pictures(pieces)
        levels = released_levels(self.settings)
        clips = {v.id: [marked(p.clip) for p in pieces[v.id] if p.clip.level in levels] for v in self.batch.videos}
        enriched = self._curator.enrich(clips)
        for video in self.batch.videos:
            own, self._labels[video.id] = enriched[video.id]
            self.tally.see((clip.id, clip.caption) for clip in own)
            decisions, duration = video.edits.decisions, self.batch.durations[video.id]
            self._made[video.id] = [decided_clip(clip, decisions.get(clip.id), duration) for clip in own]
        shows_pictures = self.settings.embed_frames or self.settings.clips or self.settings.source_videos
        if shows_pictures:
            self.screen.pictures(self._published_times)
        self._made = {v.id: [unless_blocked(clip, v.edits) for clip in self._made[v.id]] for v in self.batch.videos}
        if self.settings.embed_frames:
            self._embed_frames()
        self._made = {name: link_parents(own) for name, own in self._made.items()}

        self.models |= self._curator.models
        if self.settings.visual_filter or (self.settings.screen and shows_pictures):
            self.models["picture"] = describe_model(self.settings.vision_model)
        seen = (
            f"zero-shot SigLIP, by majority of {FRAMES_PER_CLIP} frames"
            if self.settings.visual_filter
            else "not judged"
        )
        self.made_by = self._curator.made_by | {"is_surgical": seen}

    def candidates(self, video: Video) -> list[Candidate]:
        return [Candidate(c.id, c.span, f"{c.narration} {c.caption}", c.reason) for c in self._made[video.id]]

    def sentences(self, video: Video) -> list[Sentence]:
        return mark_invented(self.batch.result(Spoken(self.settings), video))

    def about(self, video: Video) -> Row:
        labels = {_COLUMN_OF[name]: value for name, value in self._labels[video.id].items()}
        return super().about(video) | labels | {"youtube_id": None, "model_labelled": sorted(labels)}

    def own_rows(self, config: str, video: Video, about: Row) -> Iterator[Row]:
        if config != FRAMES.name:
            yield from clip_rows(config, self._made[video.id], about)
            return
        with FrameStore(video, self.batch.looking, self.settings).reader() as read_jpeg:
            for clip in (clip for clip in self._made[video.id] if not clip.reason):
                times = frame_times(clip.span, self.settings.embed_frames)
                yield {
                    "id": clip.id,
                    "video": video.id,
                    "t_start": clip.span.start / 1000,
                    "t_end": clip.span.end / 1000,
                    "frame_times": [time / 1000 for time in times],
                    "images": [{"bytes": read_jpeg(time), "path": None} for time in times],
                }

    def _judge_pictures(self, pieces: dict[str, list[Piece]]) -> dict[str, list[Piece]]:
        model = self.settings.vision_model
        steps = {
            name: VoteOnClips(model, tuple(p.clip.span for p in own if p.clip.level == "fine"))
            for name, own in pieces.items()
        }
        self.batch.run("Judging pictures", steps, lambda: download_vision_model(model))
        return {v.id: with_picture_verdicts(pieces[v.id], self.batch.result(steps[v.id], v)) for v in self.batch.videos}

    def _frame_times(self, video: Video) -> tuple[int, ...]:
        kept = (clip for clip in self._made[video.id] if not clip.reason and self.settings.embed_frames)
        return tuple(sorted({time for clip in kept for time in frame_times(clip.span, self.settings.embed_frames)}))

    def _published_times(self, video: Video) -> list[int]:
        kept = [clip.span for clip in self._made[video.id] if not clip.reason]
        return [*self._frame_times(video), *self.moving_picture_times(video, kept)]

    def _embed_frames(self) -> None:
        steps = {video.id: StoreFrames(self.settings, self._frame_times(video)) for video in self.batch.videos}
        self.batch.run("Taking frames", steps)
        for video in self.batch.videos:
            bad = {time for time, contrast in self.batch.result(steps[video.id], video).items() if contrast is None}
            self._made[video.id] = [
                clip
                if clip.reason or bad.isdisjoint(frame_times(clip.span, self.settings.embed_frames))
                else replace(clip, reason=Reason.BAD_FRAMES)
                for clip in self._made[video.id]
            ]
