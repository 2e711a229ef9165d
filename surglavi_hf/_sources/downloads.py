"""Downloading a release's videos with yt-dlp."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from surglavi_hf._errors import SurgLaViError, require_extra
from surglavi_hf._media.timeline import read_timeline
from surglavi_hf._reporter import Reporter
from surglavi_hf._sources.locate import VideoFinder

_PARTIAL = ".partial"  # hidden, so that nothing in it is taken for a video
_SAFE_ID = re.compile(r"[\w-]{1,64}", re.ASCII)


@dataclass
class Coverage:
    rows: dict[str, int] = field(default_factory=dict)
    """By the YouTube id of each video that is needed."""
    present: set[str] = field(default_factory=set)
    failures: list[str] = field(default_factory=list)


class _Silent:
    """yt-dlp's errors reach us as exceptions, and the rest is not for our users."""

    def debug(self, message: str) -> None: ...

    info = warning = error = debug


def fetch_videos(
    videos: Sequence[tuple[str, str, int]],
    out: Path,
    reporter: Reporter,
    *,
    url: str,
    max_height: int,
    cookies: Path | None,
    cookies_from_browser: str | None,
) -> Coverage:
    """Download what `out` lacks, as <YouTube id>.<suffix>. Each video is its name, YouTube id and number of rows."""
    require_extra("fetch", "Downloading videos", "yt_dlp")
    if "{id}" not in url or not url.startswith(("http://", "https://")):
        raise SurgLaViError("--url must be an http or https address with {id} in it.")
    if cookies and not cookies.is_file():
        raise SurgLaViError(f"{cookies} does not exist.")
    out.mkdir(parents=True, exist_ok=True)
    finder, coverage = VideoFinder(out), Coverage()
    for name, youtube_id, rows in videos:
        coverage.rows[youtube_id] = coverage.rows.get(youtube_id, 0) + rows
        if finder.find(name, youtube_id):
            coverage.present.add(youtube_id)

    options = {
        # The picture alone needs no ffmpeg to merge, and H.264 decodes fastest.
        "format": "bestvideo*/best",
        "format_sort": [f"res:{max_height}", "vcodec:h264", "proto"],
        "paths": {"home": str(out / _PARTIAL)},
        "cookiesfrombrowser": cookies_from_browser and (cookies_from_browser,),
        "logger": _Silent(),
        "noplaylist": True,
        "noprogress": True,
        "retries": 3,
        "skip_unavailable_fragments": False,
    }
    wanted = [youtube_id for youtube_id in coverage.rows if youtube_id not in coverage.present]
    with reporter.task("Downloading", len(wanted)) as set_done:
        for done, youtube_id in enumerate(wanted, 1):
            try:
                path = _download(youtube_id, url, options, cookies)
                path.replace(out / path.name)
                coverage.present.add(youtube_id)
            except SurgLaViError as error:
                coverage.failures.append(f"{youtube_id}: {error}")
            set_done(done)
    return coverage


def _download(youtube_id: str, url: str, options: dict[str, Any], cookies: Path | None) -> Path:
    import yt_dlp

    if not _SAFE_ID.fullmatch(youtube_id):
        raise SurgLaViError("this is not a YouTube id.")
    try:
        with yt_dlp.YoutubeDL({**options, "outtmpl": f"{youtube_id}.%(ext)s"}) as downloader:
            if cookies:  # as `cookiefile`, yt-dlp would write to it
                downloader.cookiejar.load(str(cookies))
            info = downloader.extract_info(url.replace("{id}", youtube_id))
    except (yt_dlp.utils.YoutubeDLError, OSError) as error:
        raise SurgLaViError(re.sub(r"\x1b\[[\d;]*m|ERROR: ", "", str(error))) from error
    if not (downloads := info.get("requested_downloads")):
        raise SurgLaViError("the address leads to no single video.")
    path = Path(downloads[0]["filepath"])
    try:
        if read_timeline(path).info.promised_duration:
            raise SurgLaViError("the download is cut short.")
    except SurgLaViError:
        path.unlink()
        raise
    return path
