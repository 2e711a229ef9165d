"""What the builds from a folder of videos share, from the first step to the draft of the release."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Generic, Literal, TypeVar

from surglavi_hf._release.check.copies import footage_copies, narration_copies
from surglavi_hf._files import SideFiles, write_text
from surglavi_hf._media.fingerprint import print_times
from surglavi_hf._engine.batch import Batch
from surglavi_hf._build.decoding import fingerprint
from surglavi_hf._build.media_extras import CutClips, copy_source, source_files
from surglavi_hf._build.narration import Narrate, narrate_all, probe
from surglavi_hf._build.saved_splits import Assignment, Member, split_videos
from surglavi_hf._build.screening import Screen
from surglavi_hf._records import Failure, Reason, Sentence, Span, Video
from surglavi_hf._release.draft import Draft, Row, count_reasons
from surglavi_hf._release.manifest import Manifest, VideoEntry
from surglavi_hf._release.review_folder import Review
from surglavi_hf._release.review_tally import ReviewTally
from surglavi_hf._release.rows import sentence_rows
from surglavi_hf._release.schema import CLIPS, Config, extra_column_name
from surglavi_hf._settings import VideoSettings
from surglavi_hf._stages.privacy.identifiers import redact

REPORT = "report.json"

S = TypeVar("S", bound=VideoSettings)


@dataclass(frozen=True)
class Candidate:
    """A window or a clip, as far as the shared code needs to know it."""

    id: str
    span: Span
    text: str
    reason: Reason | None


class Build(Generic[S]):
    KIND: ClassVar[Literal["windows", "hierarchy"]]
    FUNNEL: ClassVar[Sequence[Reason]]
    """The reasons that the card lists even when no row had them."""

    def __init__(self, batch: Batch, settings: S, review: Review) -> None:
        self.batch, self.settings, self.review = batch, settings, review
        self.screen, self.tally = Screen(batch, settings, review), ReviewTally(review)
        self.models: dict[str, dict[str, str]] = {}
        self.made_by: dict[str, str] = {}
        self._clips: dict[str, CutClips] = {}

    @classmethod
    def own_configs(cls, settings: S, columns: Sequence[str]) -> list[Config]:
        raise NotImplementedError

    def make_rows(self) -> None:
        """Run the steps that are particular to this kind of release."""
        raise NotImplementedError

    def candidates(self, video: Video) -> Sequence[Candidate]:
        raise NotImplementedError

    def sentences(self, video: Video) -> Sequence[Sentence]:
        raise NotImplementedError

    def own_rows(self, config: str, video: Video, about: Row) -> Iterable[Row]:
        raise NotImplementedError

    def about(self, video: Video) -> Row:
        return {
            "video": video.id,
            "title": video.title,
            "procedure_type": video.procedure,
            "specialty": video.specialty,
            "subject": video.subject,
            "duration": self.batch.durations[video.id] / 1000,
            **{extra_column_name(name): value for name, value in video.columns.items()},
        }

    @classmethod
    def configs(cls, settings: S, columns: Sequence[str]) -> list[Config]:
        return [*cls.own_configs(settings, columns), *[CLIPS] * settings.clips]

    def prepare_text(self) -> None:
        narrate_all(self.batch, self.settings)
        self.screen.text()
        by_video: dict[str, dict[str, Any]] = {}
        for row, decision in self.review.rows.items():
            by_video.setdefault(row.rsplit(":", 2)[0], {})[row] = decision

        def with_decisions(video: Video) -> Video:
            own = by_video.get(video.id, {}).items()
            cleaned = {
                row: replace(d, caption=d.caption and redact(d.caption, video.edits.replacements)) for row, d in own
            }
            return replace(video, edits=replace(video.edits, decisions=cleaned))

        self.batch.update(with_decisions)

    def process(self) -> None:
        """Fill the work folder with all that the release needs of the batch's videos."""
        self.prepare_text()
        self.make_rows()
        self.batch.run("Fingerprinting", fingerprint)
        if self.settings.clips:
            self._clips = {
                video.id: CutClips(tuple(row.span for row in self._kept(video)), self.settings.clip_size)
                for video in self.batch.videos
            }
            self.batch.run("Cutting clips", self._clips)
        if self.settings.source_videos:
            self.batch.run("Copying videos", copy_source)

    def moving_picture_times(self, video: Video, kept: Sequence[Span]) -> list[int]:
        """Where to screen what `clips` and `source_videos` publish: once a second."""
        if not self.settings.source_videos and not self.settings.clips:
            return []
        times = print_times(self.batch.result(probe, video).info)
        return [t for t in times if self.settings.source_videos or any(span.start <= t < span.end for span in kept)]

    def draft(self, columns: Sequence[str], refused: Sequence[Failure]) -> Draft:
        """`refused` are the videos that never entered the batch."""
        failures = [*refused, *sorted(self.batch.failures, key=lambda failure: failure.file)]
        entries = {video.id: self._entry(video) for video in self.batch.videos}
        assignment = self._split(entries)
        for name, entry in entries.items():
            entry.split, entry.group = assignment.splits[name], assignment.group_numbers[name]

        def rows(config: str, split: str) -> Iterator[Row]:
            for video in (video for video in self.batch.videos if entries[video.id].split == split):
                about = self.about(video) | {"group_number": entries[video.id].group, "rows": entries[video.id].rows}
                if config == "videos":
                    yield about
                elif config == "sentences":
                    yield from sentence_rows(video.id, self.sentences(video))
                elif config == CLIPS.name:
                    yield from self._clip_rows(video)
                else:
                    yield from self.own_rows(config, video, about)

        manifest = self._manifest(list(entries.values()), assignment, failures)
        return Draft(manifest, self.configs(self.settings, columns), rows, failures, self._sources(), self.screen.flags)

    def _kept(self, video: Video) -> list[Candidate]:
        return [row for row in self.candidates(video) if not row.reason]

    def _entry(self, video: Video) -> VideoEntry:
        reasons, sentences = [row.reason for row in self.candidates(video)], self.sentences(video)
        if sentences and None not in reasons:
            self.batch.reporter.warn(f"{video.path.name} gives no rows: the filters dropped them all.")
        return VideoEntry(
            id=video.id,
            split="",
            group=0,
            sha256=self.batch.result(probe, video).digest,
            rows=reasons.count(None),
            dropped=count_reasons(reasons),
            sentences_removed=count_reasons(sentence.reason for sentence in sentences),
            masks=list(video.edits.masks),
        )

    def _split(self, entries: dict[str, VideoEntry]) -> Assignment:
        videos = self.batch.videos
        ties = {video.id: [f"group:{video.group}"] if video.group else [] for video in videos}
        named: set[str] = set()
        for copy in footage_copies((video.id, self.batch.result(fingerprint, video)) for video in videos):
            if copy.second not in named:  # one note for a video, however many others it matches
                self.batch.reporter.note(f"{copy.first} and {copy.second} share footage, so they stay in one split.")
            named.add(copy.second)
            ties[copy.second].append(f"id:{copy.first}")
        members = [
            Member(v.id, entries[v.id].rows, v.procedure, entries[v.id].sha256, tuple(ties[v.id])) for v in videos
        ]
        assignment = split_videos(members, self.settings, self.batch.work, self.batch.reporter)
        self._warn_of_shared_narration(assignment.splits)
        return assignment

    def _warn_of_shared_narration(self, splits: dict[str, str]) -> None:
        """They are not tied: one script read over every operation would leave nothing for validation."""
        texts = {video.id: [s.text for s in self.sentences(video) if not s.reason] for video in self.batch.videos}
        leaks = [copy for copy in narration_copies(texts) if splits[copy.first] != splits[copy.second]]
        if leaks:
            more = f" So do {len(leaks) - 1:,} more pairs." * (len(leaks) > 1)
            self.batch.reporter.warn(
                f"{leaks[0].first} and {leaks[0].second} share their narration but lie in different splits, which "
                f"`check` counts as a leak.{more} To keep videos together, give them one group in videos.csv."
            )

    def _manifest(self, entries: list[VideoEntry], assignment: Assignment, failures: list[Failure]) -> Manifest:
        """Also leaves the report in the work folder, with the details that must not be published."""
        unspoken: dict[str, list[str]] = {}
        for video in self.batch.videos:
            narration = self.batch.result(Narrate(self.settings), video)
            self.models |= {"speech": narration.model} if narration.model else {}
            unspoken |= {video.id: narration.unspoken} if narration.unspoken else {}
        report = {
            "files": {video.id: str(video.path.resolve()) for video in self.batch.videos},
            "failures": [asdict(failure) for failure in failures],
            "written_but_not_spoken": unspoken,
        }
        write_text(self.batch.work.root / REPORT, json.dumps(report, indent=1))
        # Models are recorded by name, where they ran. Their settings may be paths on this machine.
        settings = self.settings.model_dump(mode="json", exclude={"asr_model", "vision_model", "llm_model"})
        kept = {v.id: [(r.span, r.text) for r in self._kept(v)] for v in self.batch.videos if self.settings.screen}
        return Manifest(
            kind=self.KIND,
            origin="videos",
            license=self.settings.license,
            settings=settings | assignment.terms,
            models=dict(sorted((self.models | self.screen.models).items())),
            made_by=self.made_by,
            dropped=dict.fromkeys(map(str, self.FUNNEL), 0),
            counts={"failed_videos": len(failures), "unspoken_sentences": sum(map(len, unspoken.values()))},
            screen=self.screen.summary(kept),
            review=self.tally.finish(self.batch.reporter),
            videos=entries,
        )

    def _clip_rows(self, video: Video) -> Iterator[Row]:
        paths = self.batch.result(self._clips[video.id], video)
        for row in self._kept(video):
            if content := paths[row.span].read_bytes():
                times = {"t_start": row.span.start / 1000, "t_end": row.span.end / 1000}
                yield {"id": row.id, "video": video.id, **times, "clip": {"bytes": content, "path": None}}

    def _sources(self) -> SideFiles:
        copies = {}
        for video in self.batch.videos if self.settings.source_videos else []:
            if copy := self.batch.result(copy_source, video):
                copies[video.id] = copy
            else:
                self.batch.reporter.warn(
                    f"{video.path.name} is not carried: it holds what was masked, replaced or dropped."
                )
        return source_files(copies)
