"""What the builds from a folder of videos share: finding the videos, splitting them, and the configs about them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from surglavi_hf._files import write_text
from surglavi_hf._pipeline.batch import Batch
from surglavi_hf._pipeline.narration import Narrate, probe
from surglavi_hf._pipeline.saved_splits import Member, split_videos
from surglavi_hf._records import Failure, Video
from surglavi_hf._release.draft import Row
from surglavi_hf._release.manifest import Manifest, VideoEntry
from surglavi_hf._release.schema import extra_column_name
from surglavi_hf._settings import VideoSettings
from surglavi_hf._sources.folder import Folder


@dataclass(frozen=True)
class Counts:
    rows: int
    dropped: dict[str, int]
    sentences_removed: dict[str, int]


class Collection:
    """The videos that came through all steps, split."""

    def __init__(self, folder: Folder, batch: Batch, settings: VideoSettings, counts: Mapping[str, Counts]) -> None:
        self._folder, self._batch, self._settings = folder, batch, settings
        self.failures: list[Failure] = [*folder.failures, *sorted(batch.failures, key=lambda failure: failure.file)]
        digests = {video.id: batch.result(probe, video).digest for video in batch.videos}
        members = [
            Member(v.id, counts[v.id].rows, v.procedure, digests[v.id], (f"group:{v.group}",) if v.group else ())
            for v in batch.videos
        ]
        self._assignment = split_videos(members, settings, batch.work, batch.reporter)
        self._entries = {
            video.id: VideoEntry(
                id=video.id,
                split=self._assignment.splits[video.id],
                group=self._assignment.group_numbers[video.id],
                sha256=digests[video.id],
                **asdict(counts[video.id]),
            )
            for video in batch.videos
        }

    def videos_in(self, split: str) -> list[Video]:
        return [video for video in self._batch.videos if self._entries[video.id].split == split]

    def manifest(self, kind: Literal["windows", "hierarchy"], reasons: Sequence[str]) -> Manifest:
        """Also leaves report.json in the work folder, with the details that must not be published."""
        models: dict[str, dict[str, str]] = {}
        unspoken: dict[str, list[str]] = {}
        for video in self._batch.videos:
            narration = self._batch.result(Narrate(self._settings), video)
            models |= {"speech": narration.model} if narration.model else {}
            unspoken |= {video.id: narration.unspoken} if narration.unspoken else {}
        report = {"failures": [asdict(failure) for failure in self.failures], "written_but_not_spoken": unspoken}
        write_text(self._batch.work.root / "report.json", json.dumps(report, indent=1))
        # The models that ran are recorded by name. The setting may be a path on this machine.
        settings: dict[str, Any] = self._settings.model_dump(mode="json", exclude={"asr_model"})
        return Manifest(
            kind=kind,
            origin="videos",
            license=self._settings.license,
            settings=settings | self._assignment.terms,
            models=models,
            dropped=dict.fromkeys(map(str, reasons), 0),
            counts={"failed_videos": len(self.failures), "unspoken_sentences": sum(map(len, unspoken.values()))},
            videos=list(self._entries.values()),
        )

    def video_row(self, video: Video) -> Row:
        return {
            "video": video.id,
            "title": video.title,
            "procedure_type": video.procedure,
            "specialty": video.specialty,
            "subject": video.subject,
            "duration": self._batch.durations[video.id] / 1000,
            "group_number": self._entries[video.id].group,
            "rows": self._entries[video.id].rows,
            **{extra_column_name(name): value for name, value in self._folder.extra_columns[video.id].items()},
        }
