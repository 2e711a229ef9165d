"""What the Builders that read a folder of videos share."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from surglavi_hf._build.build import Build
from surglavi_hf._build.saved_splits import adopt_split, saved_state
from surglavi_hf._engine.batch import Batch
from surglavi_hf._engine.work import WorkFolder
from surglavi_hf._files import file_signature, local_path
from surglavi_hf._models.downloads import model_identity
from surglavi_hf._records import Failure, Video
from surglavi_hf._release.draft import Draft
from surglavi_hf._release.manifest import Manifest
from surglavi_hf._release.review_folder import review_folder_of
from surglavi_hf._settings import RunOptions, VideoSettings, parse_settings
from surglavi_hf._sources.folder import read_folder
from surglavi_hf.loading_scripts._base import ReleaseBuilder, StrPath


class VideoBuilder(ReleaseBuilder):
    _BUILD: ClassVar[type[Build[Any]]]
    _SETTINGS: ClassVar[type[VideoSettings]]
    _OPTIONS: ClassVar[type[RunOptions]] = RunOptions

    def __init__(
        self, videos: StrPath, config_name: str | None, work: StrPath | None, values: Mapping[str, Any]
    ) -> None:
        running = self._OPTIONS.model_fields
        self._options = parse_settings(self._OPTIONS, {k: value for k, value in values.items() if k in running})
        self._settings = parse_settings(self._SETTINGS, {k: value for k, value in values.items() if k not in running})
        self._folder = read_folder(local_path(videos), self._settings.language, self._settings.keep_columns)
        folder = WorkFolder.open(local_path(work or "surglavi.work"))
        files = [path for video in self._folder.videos for path in (video.path, video.transcript) if path]
        files += sorted(local_path(values["llm_prompts"]).glob("*.jinja")) if values.get("llm_prompts") else []
        inputs = (
            self._settings.model_dump_json(exclude_unset=True),
            repr(self._folder),
            [file_signature(path) for path in files if path.exists()],
            [model_identity(model) for model in (self._settings.asr_model, self._settings.vision_model)],
            saved_state(folder),
        )
        super().__init__(
            config_name, self._BUILD.configs(self._settings, self._folder.columns), local_path(videos), folder, inputs
        )

    def _make_draft(self) -> Draft:
        with self._building(self._folder.videos) as build:
            build.process()
            return build.draft(self._folder.columns, self._folder.failures)

    def _fill_cache(self, out: Path, index: int, count: int) -> list[Failure]:
        """Process every `count`-th video, and write no release. Dealt out by size, the shards take about as long."""
        self._review_folder = review_folder_of(out)
        by_size = sorted(
            self._folder.videos, key=lambda video: -video.path.stat().st_size if video.path.exists() else 0
        )
        with self._building(by_size[index::count]) as build:
            build.process()
            return build.batch.failures

    @contextmanager
    def _building(self, videos: Sequence[Video]) -> Iterator[Build[Any]]:
        for warning in self._folder.warnings:
            self._reporter.warn(warning)
        with Batch(list(videos), self._work, self._options, self._reporter) as batch:
            yield self._BUILD(batch, self._settings, self._review())

    def _follow(self, previous: Manifest) -> None:
        adopt_split(self._work, previous)
