from typing import Any

from surglavi_hf._build.windows import WindowsBuild
from surglavi_hf._settings import WindowsSettings
from surglavi_hf.loading_scripts._base import StrPath
from surglavi_hf.loading_scripts._videos import VideoBuilder


class WindowsBuilder(VideoBuilder):
    """Windows of frames and narration from a folder of videos, or from one video.

        builder = WindowsBuilder("videos/", work="ortho.work", frames=3)
        builder.write_release("ortho")
        # or, in this process:
        builder.download_and_prepare()
        train = builder.as_dataset("train")

    `config_name` is the config that `as_dataset` gives. `work` is the cache, by default `surglavi.work` in the current
    folder. `settings` are the flags of `surglavi-hf build windows`, with underscores.
    """

    _KIND, _BUILD, _SETTINGS = "windows", WindowsBuild, WindowsSettings

    def __init__(
        self, videos: StrPath, *, config_name: str | None = None, work: StrPath | None = None, **settings: Any
    ) -> None:
        super().__init__(videos, config_name, work, settings)
