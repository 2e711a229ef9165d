from typing import Any

from surglavi_hf._build.beta import BetaFiles, draft_beta
from surglavi_hf._engine.work import WorkFolder
from surglavi_hf._errors import SurgLaViError
from surglavi_hf._files import file_signature, local_path
from surglavi_hf._release.draft import Draft
from surglavi_hf._release.schema import hierarchy_configs
from surglavi_hf._settings import BetaSettings, parse_settings
from surglavi_hf._sources.beta import download_database
from surglavi_hf._sources.folder import list_files
from surglavi_hf.loading_scripts._base import ReleaseBuilder, StrPath


class SurgLaViBetaBuilder(ReleaseBuilder):
    """The public SurgLaVi-β database as a hierarchy release.

        SurgLaViBetaBuilder("surglavi_beta.db").write_release("surglavi_beta")

    With no `database`, the official one is downloaded from the Hub. `config_name` and `work` are as for
    `WindowsBuilder`. The other arguments are the flags of `surglavi-hf build beta`, with underscores.
    """

    _KIND = "hierarchy"

    def __init__(
        self,
        database: StrPath | None = None,
        *,
        config_name: str | None = None,
        work: StrPath | None = None,
        videos: StrPath | None = None,
        only_available: bool = False,
        transcripts: StrPath | None = None,
        exclude: StrPath | None = None,
        **settings: Any,
    ) -> None:
        self._settings = parse_settings(BetaSettings, settings)
        if only_available and not videos:
            raise SurgLaViError("--only-available needs --videos, the folder to look in.")
        videos, transcripts, exclude = (local_path(path) if path else None for path in (videos, transcripts, exclude))
        database = local_path(database) if database else download_database()
        self._files = BetaFiles(database, videos, only_available, transcripts, exclude)
        read = [database, *filter(None, [exclude])]
        read += [path for folder in filter(None, [videos, transcripts]) for path in list_files(folder)]
        inputs = self._settings.model_dump_json(), repr(self._files), [file_signature(p) for p in read if p.exists()]
        folder = WorkFolder.open(local_path(work or "surglavi.work"))
        super().__init__(config_name, hierarchy_configs(), database, folder, inputs)

    def _make_draft(self) -> Draft:
        return draft_beta(self._files, self._settings, self._review(), self._reporter)
