"""What the Builders that read a folder of videos share."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from surglavi_hf._backends.whisper_files import model_identity
from surglavi_hf._files import file_signature
from surglavi_hf._pipeline.batch import Batch
from surglavi_hf._pipeline.saved_splits import adopt_split, saved_state
from surglavi_hf._pipeline.work import WorkFolder
from surglavi_hf._release.draft import Draft
from surglavi_hf._release.manifest import Manifest
from surglavi_hf._release.schema import Config
from surglavi_hf._settings import RunOptions, VideoSettings, parse_settings
from surglavi_hf._sources.folder import Folder, read_folder
from surglavi_hf.loading_scripts._base import ReleaseBuilder, StrPath


class VideoBuilder(ReleaseBuilder):
    def __init__(
        self,
        videos: StrPath,
        config_name: str | None,
        work: StrPath | None,
        values: Mapping[str, Any],
        kind: type[VideoSettings],
        configs: Callable[[list[str]], list[Config]],
        draft: Callable[[Folder, Batch, Any], Draft],
    ) -> None:
        running = RunOptions.model_fields
        self._options = parse_settings(RunOptions, {key: value for key, value in values.items() if key in running})
        self._settings = parse_settings(kind, {key: value for key, value in values.items() if key not in running})
        self._folder = read_folder(Path(videos), self._settings.language, self._settings.keep_columns)
        self._draft_from = draft
        folder = WorkFolder.open(Path(work or "surglavi.work"))
        files = [path for video in self._folder.videos for path in (video.path, video.transcript) if path]
        inputs = (
            self._settings.model_dump_json(exclude_unset=True),
            repr(self._folder),
            [file_signature(path) for path in files if path.exists()],
            model_identity(self._settings.asr_model),
            saved_state(folder),
        )
        super().__init__(config_name, configs(self._folder.columns), Path(videos), folder, inputs)

    def _make_draft(self) -> Draft:
        for warning in self._folder.warnings:
            self._reporter.warn(warning)
        with Batch(self._folder.videos, self._work, self._options, self._reporter) as batch:
            return self._draft_from(self._folder, batch, self._settings)

    def _follow(self, previous: Manifest) -> None:
        adopt_split(self._work, previous)
