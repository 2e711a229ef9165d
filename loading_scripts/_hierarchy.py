from pathlib import Path
from typing import Any

from surglavi_hf._build.curators import real_sentences
from surglavi_hf._build.estimate import Estimate, estimate
from surglavi_hf._build.hierarchy import HierarchyBuild
from surglavi_hf._errors import SurgLaViError
from surglavi_hf._settings import HierarchySettings, ServerOptions
from surglavi_hf._stages.captions.asking import load_prompts
from surglavi_hf.loading_scripts._base import StrPath
from surglavi_hf.loading_scripts._videos import VideoBuilder


class HierarchyBuilder(VideoBuilder):
    """Clip-caption pairs at three levels from a folder of videos, with the configs and columns of SurgLaVi-β.

        HierarchyBuilder("videos/", work="lab.work").write_release("lab_clips")

    `config_name` and `work` are as for `WindowsBuilder`. `settings` are the flags of `surglavi-hf build hierarchy`,
    with underscores. With `llm_url` and `llm_model`, that server receives the narration and the titles.
    """

    _KIND, _BUILD, _SETTINGS, _OPTIONS = "hierarchy", HierarchyBuild, HierarchySettings, ServerOptions

    def __init__(
        self, videos: StrPath, *, config_name: str | None = None, work: StrPath | None = None, **settings: Any
    ) -> None:
        if bool(settings.get("llm_url")) != bool(settings.get("llm_model")):
            raise SurgLaViError("--llm-url and --llm-model go together: give both, or neither.")
        super().__init__(videos, config_name, work, settings)

    def _estimate(self, prompts: Path | None) -> Estimate:
        """Transcribes what is not yet transcribed, and sends nothing."""
        with self._building(self._folder.videos) as build:
            build.prepare_text()
            for failure in (*self._folder.failures, *build.batch.failures):
                self._reporter.warn(failure.message)
            spoken = (real_sentences(video, build.batch.looking, build.settings) for video in build.batch.videos)
            return estimate(([s.text for s in own] for own in spoken), build.settings, load_prompts(prompts))
