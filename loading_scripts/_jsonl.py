from typing import Any

from surglavi_hf._build.imported import CONFIGS, draft_imported
from surglavi_hf._build.saved_splits import adopt_split, saved_state
from surglavi_hf._engine.work import WorkFolder
from surglavi_hf._files import file_signature, local_path
from surglavi_hf._release.draft import Draft
from surglavi_hf._release.manifest import Manifest
from surglavi_hf._settings import ReleaseSettings, parse_settings
from surglavi_hf._sources.chat_jsonl import chat_files, read_chat_folder
from surglavi_hf.loading_scripts._base import ReleaseBuilder, StrPath


class JsonlBuilder(ReleaseBuilder):
    """A folder of chat records and frames as a windows release. The arguments are those of `build jsonl`."""

    _KIND = "windows"

    def __init__(
        self,
        folder: StrPath,
        *,
        work: StrPath,
        config_name: str | None = None,
        keep_split: bool = False,
        **settings: Any,
    ) -> None:
        self._settings, self._keep_split = parse_settings(ReleaseSettings, settings), keep_split
        self._records = read_chat_folder(local_path(folder))
        read = {*chat_files(local_path(folder)).values(), *(path for record in self._records for path in record.images)}
        signatures = sorted(file_signature(path) for path in read if path.exists())
        cache = WorkFolder.open(local_path(work))
        inputs = self._settings.model_dump_json(), keep_split, signatures, saved_state(cache)
        super().__init__(config_name, CONFIGS, local_path(folder), cache, inputs)

    def _make_draft(self) -> Draft:
        return draft_imported(
            self._records, self._settings, self._keep_split, self._review(), self._work, self._reporter
        )

    def _follow(self, previous: Manifest) -> None:
        if not previous.settings.get("keep_split"):  # a kept split may be what this build is to repair
            adopt_split(self._work, previous)
