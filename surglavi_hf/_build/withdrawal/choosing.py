"""From the ids, files and groups that the user typed to the footage that they stand for."""

import difflib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from surglavi_hf._build.withdrawal.register import Taken, read_register
from surglavi_hf._build.withdrawal.traces import read_json
from surglavi_hf._engine.work import REPORT
from surglavi_hf._errors import SurgLaViError
from surglavi_hf._files import file_digest
from surglavi_hf._release.manifest import Manifest
from surglavi_hf._release.segments import built_from
from surglavi_hf._sources.listing import fold, is_video, video_name
from surglavi_hf._sources.locate import youtube_id_in_name
from surglavi_hf._sources.plain_text import tidy
from surglavi_hf._sources.recordings import recordings_in
from surglavi_hf._sources.sheet import SHEET_NAMES, group_key

_KINDS = ("id", "file", "group")


@dataclass(frozen=True)
class Known:
    """The videos that can be named, in three circles. A name is looked for in the nearest first."""

    released: list[Taken]
    earlier: list[Taken]
    """All that builds of this release have taken, the latest last."""
    cached: list[Taken]
    """Those of the work folders, which other releases may share."""

    def of(self, footage: str) -> list[Taken]:
        return [taken for taken in (*self.cached, *self.earlier, *self.released) if taken.footage == footage]

    def groups(self) -> dict[str, str | None]:
        """By footage, the group that the latest build gave it."""
        return {taken.footage: taken.group for taken in (*self.cached, *self.earlier) if taken.path}


def known_videos(manifest: Manifest | None, review: Path, works: Sequence[Path]) -> Known:
    entries = manifest.videos if manifest else []
    released = [Taken(video=video.id, digest=video.sha256, youtube_id=video.youtube_id) for video in entries]
    registered = [taken for work in works for taken in read_register(work).videos]
    earlier, unregistered = read_register(review).videos, []
    listed = {taken.footage for taken in (*registered, *earlier)}
    for work in works:
        unregistered += [taken for taken in _before_registers(work, released) if taken.footage not in listed]
    ours = {taken.footage for taken in (*released, *earlier)}
    cached = [*unregistered, *registered]
    return Known(released, [*(taken for taken in cached if taken.footage in ours), *earlier], cached)


def choose(name: str, known: Known) -> list[Taken]:
    """The videos that the name stands for. None, if it is unknown."""
    prefix, _, rest = name.partition(":")
    meanings = dict.fromkeys(_KINDS, name)
    if prefix in _KINDS and rest and not any(taken.video == name for taken in (*known.released, *known.earlier)):
        meanings = {prefix: rest}
    for circle in ([*known.earlier, *known.released], known.cached):
        found = {
            "id": _by_id(meanings.get("id"), circle, known.released),
            "file": _by_file(meanings.get("file"), circle),
            "group": _by_group(meanings.get("group"), circle, known),
        }
        if found["id"] and not Path(name).suffix:  # an id is often a file's stem too
            found["file"] = []
        readings = {kind: {taken.footage for taken in videos} for kind, videos in found.items() if videos}
        if len({frozenset(footage) for footage in readings.values()}) > 1:
            choices = " or ".join(f"{kind}:{name}" for kind in readings)
            raise SurgLaViError(
                f"{name!r} stands for different videos as {' and as '.join(readings)}. Write {choices}."
            )
        if readings:
            return [taken for videos in found.values() for taken in videos]
    path = Path(meanings.get("file", "")).expanduser()
    if path.is_file() and is_video(path):  # no build has taken it, and none will
        return [Taken(video=video_name(path), digest=file_digest(path), path=str(path.resolve()))]
    return []


def unknown_name(name: str, known: Known, release: Path) -> SurgLaViError:
    ids = {taken.video for taken in (*known.released, *known.earlier)}
    near = difflib.get_close_matches(name, sorted(ids), 1)
    advice = f"Did you mean {near[0]!r}?" if near else "Its ids are in the config `videos`."
    if not any(taken.path for taken in known.earlier) and any(taken.digest for taken in known.released):
        advice += " File names and groups are looked up in the build's work folder: give it with --work."
    return SurgLaViError(f"{release} has no video, file or group {name!r}, so nothing was erased. {advice}")


def _by_id(name: str | None, circle: list[Taken], released: list[Taken]) -> list[Taken]:
    """With the footage that had this id before, unless that is in the release under another."""
    if not name:
        return []
    named = [taken for taken in circle if tidy(name) in (taken.video, taken.youtube_id)]
    named = named or [taken for taken in circle if fold(name) == fold(taken.video)]
    now = {taken.footage for taken in released if taken in named}
    others = {taken.footage for taken in released} - now
    return [taken for taken in named if not now or taken.footage not in others]


def _by_file(name: str | None, circle: list[Taken]) -> list[Taken]:
    if not name:
        return []
    path = Path(name).expanduser()
    if path.is_file():
        digest = file_digest(path)
        if same := [taken for taken in circle if taken.digest == digest]:
            return [*same, same[-1].model_copy(update={"path": str(path.resolve())})]
    youtube_ids = {path.stem, youtube_id_in_name(path.stem) or path.stem} if path.suffix else set()
    if found := [t for t in circle if path.resolve() in t.files or t.youtube_id in youtube_ids]:
        return _latest(found)
    if path.is_file():
        return []
    ending = f"/{fold(path.as_posix())}"
    found = [taken for taken in circle if any(place.endswith(ending) for place in _spellings(taken))]
    if len(places := sorted({taken.path or "" for taken in found})) > 1 and len({t.footage for t in found}) > 1:
        raise SurgLaViError(f"{name!r} could be {' or '.join(places[:5])}. Give the whole path.")
    return _latest(found)


def _latest(found: list[Taken]) -> list[Taken]:
    """A place may have held other footage before."""
    return [taken for taken in found if taken.footage == found[-1].footage]


def _spellings(taken: Taken) -> list[str]:
    return [fold(spelt.as_posix()) for path in taken.files for spelt in (path, path.with_suffix(""))]


def _by_group(name: str | None, circle: list[Taken], known: Known) -> list[Taken]:
    """As the latest build had it, and as the sheet has it now: a video that was added since belongs to it too."""
    if not (name and name.strip()):
        return []
    group, groups = group_key(name), known.groups()
    members = [taken for taken in circle if groups.get(taken.footage) == group]
    by_path = {taken.path: taken for taken in circle}
    for folder in _sheet_folders(path for taken in circle if taken.digest for path in taken.files):
        with suppress(SurgLaViError, OSError):  # the videos need not be at hand
            for video in (v for v in recordings_in(folder) if group_key(v.entry.get("group") or "") == group):
                path = str(video.path.resolve())
                members.append(
                    by_path.get(path) or Taken(video=video.id, digest=file_digest(video.path), path=path, group=group)
                )
    return members


def _sheet_folders(videos: Iterable[Path]) -> list[Path]:
    above = {folder for parent in {video.parent for video in videos} for folder in (parent, *parent.parents)}
    return sorted(folder for folder in above if any((folder / name).is_file() for name in SHEET_NAMES))


def _before_registers(work: Path, released: list[Taken]) -> list[Taken]:
    """A work folder of version 0.1 has the last build's files, and in its splits each id followed by its digest."""
    digests: dict[str, str | None] = {}
    for draw in read_json(splits).get("draws", ()) if (splits := work / "splits.json").exists() else ():
        for first, second in pairwise(draw["splits"]):
            if first.startswith("id:") and second.startswith("sha256:"):
                digests.setdefault(first.removeprefix("id:"), second.removeprefix("sha256:"))
    videos = [Taken(video=name, digest=digest) for name, digest in digests.items()]
    digests |= {taken.video: taken.digest for taken in released}
    files = built_from(work) if (work / REPORT).exists() else {}
    return videos + [
        Taken(video=name, digest=digests[name], path=str(files[name])) for name in files if name in digests
    ]
