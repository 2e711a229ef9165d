"""Which footage a withdrawal takes: what was named, its copies, and what an earlier withdrawal left unfinished."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from surglavi_hf._build.withdrawal.burial import copies_in_release, rows_of
from surglavi_hf._build.withdrawal.choosing import Known, choose, unknown_name
from surglavi_hf._build.withdrawal.decisions import JOURNAL
from surglavi_hf._build.withdrawal.gate import COPY_SHARE, mostly
from surglavi_hf._build.withdrawal.register import Taken
from surglavi_hf._build.withdrawal.traces import Traces, counted
from surglavi_hf._files import read_versioned, write_text
from surglavi_hf._release.derived import Derived
from surglavi_hf._release.flags import read_flags
from surglavi_hf._release.reader import Release
from surglavi_hf._release.review_folder import review_folder_of
from surglavi_hf._release.tombstones import Tombstone
from surglavi_hf._settings import parse_settings

_FORMAT_VERSION = 1


class Journal(BaseModel):
    """What a withdrawal is about to erase. It is written first and deleted last, so that a second run can finish."""

    format_version: int = _FORMAT_VERSION
    asked: list[str] = []
    videos: list[str] = []
    traces: Traces = Traces()
    places: list[Derived] = []
    tombstones: list[Tombstone] = []

    @classmethod
    def read(cls, review: Path) -> "Journal":
        path = review / JOURNAL
        return parse_settings(cls, read_versioned(path, _FORMAT_VERSION), str(path)) if path.exists() else cls()

    def write(self, review: Path) -> None:
        write_text(review / JOURNAL, self.model_dump_json())


@dataclass(frozen=True)
class Selection:
    histories: dict[str, list[Taken]]
    """By footage: all that it has been called."""
    asked_as: dict[str, set[str]]
    descriptions: list[str]
    notes: list[str]


def select(
    names: Sequence[str],
    known: Known,
    tombstones: Sequence[Tombstone],
    journal: Journal,
    path: Path,
    release: Release | None,
    works: Sequence[Path],
    inherited: Collection[str],
) -> Selection:
    """`inherited` is the footage that is leaving a release from which this one was made."""
    chosen: dict[str, list[Taken]] = {}
    asked_as: dict[str, set[str]] = {}
    notes = []
    for name in (name for name in names if name not in journal.asked):
        videos = choose(name, known)
        if not videos and not any(tombstone.hint(name) in tombstone.hints for tombstone in tombstones):
            raise unknown_name(name, known, path)
        if not videos:
            notes.append(f"{name} was withdrawn before.")
        for taken in videos:
            chosen.setdefault(taken.footage, []).append(taken)
            asked_as.setdefault(taken.footage, set()).add(name)
    under_way = journal.traces.digests | journal.traces.names
    # A release or a work folder may have come back from a backup, or been out of reach the first time.
    for taken in (*known.released, *known.earlier, *known.cached):
        is_buried = taken.footage in inherited or tombstone_of(taken, tombstones)
        if is_buried and taken.footage not in under_way:
            chosen.setdefault(taken.footage, [])
    copies = _copies(set(chosen), release, works, notes) if release else {}
    histories = {footage: [*chosen.get(footage, ()), *known.of(footage)] for footage in (*chosen, *copies)}
    groups = known.groups()
    theirs = {groups.get(footage) for footage in histories} - {None}
    if kin := [t.video for t in known.released if t.footage not in histories and groups.get(t.footage) in theirs]:
        notes.append(f"Of the same group, and staying unless you name them or the group: {', '.join(kin)}.")
    described = [_description(history, release, copies.get(footage)) for footage, history in histories.items()]
    return Selection(histories, asked_as, described, notes)


def tombstone_of(taken: Taken, tombstones: Sequence[Tombstone]) -> Tombstone | None:
    return next((tombstone for tombstone in tombstones if tombstone.is_of(taken.footage)), None)


def traces_of(selection: Selection, known: Known, path: Path, release: Release | None) -> Traces:
    history = [taken for entries in selection.histories.values() for taken in entries]
    names = {taken.video for taken in history}
    others = {taken.video for taken in known.released if taken.footage not in selection.histories}
    youtube_ids = {taken.youtube_id for taken in history if taken.youtube_id}
    owners = {taken.path: taken.footage for taken in (*known.cached, *known.earlier) if taken.path}
    traces = Traces(
        names=(names - others) | youtube_ids,
        reused_names=names & others,
        digests={taken.digest for taken in history if taken.digest},
        youtube_ids=youtube_ids,
        paths={
            str(path) for t in history if owners.get(t.path or "", t.footage) in selection.histories for path in t.files
        },
        rows={row for taken in history for row in taken.rows},
    )
    if release:
        rows = rows_of(release, release.layout.candidates_config, traces.names, ["id", "video"])
        traces.rows |= {row["id"] for row in rows if not traces.has_row(row["id"])}
    flags = read_flags(review_folder_of(path), absent_too=True)
    traces.flags = {flag.id for flag in flags if traces.owns(flag.model_dump())}
    return traces


def renamed_imports(release: Release, names: Collection[str], tombstones: Sequence[Tombstone]) -> set[str]:
    """A merge gives imported videos of one name a suffix each. Their text tells which of them is meant."""
    imported = (video.id for video in release.manifest.videos if not (video.sha256 or video.youtube_id))
    candidates, texts = {name for name in imported if name.startswith(tuple(names))}, defaultdict(set)
    for row in rows_of(release, release.layout.kept_config, candidates, ["video", "narration"]):
        texts[row["video"]].add(row["narration"] or "")
    return {name for name, own in texts.items() if any(mostly(set(map(t.mark, own)), t.texts) for t in tombstones)}


def _copies(chosen: set[str], release: Release, works: Sequence[Path], notes: list[str]) -> dict[str, str]:
    """By footage, the id of the chosen video of which it is a copy."""
    entries = {video.sha256 or video.youtube_id or video.id: video for video in release.manifest.videos}
    if release.manifest.origin == "surglavi-beta":  # there, a group is the uploads of one operation
        first = {entries[footage].group: entries[footage].id for footage in chosen & entries.keys()}
        return {f: first[video.group] for f, video in entries.items() if video.group in first and f not in chosen}
    copies = {}
    for copy in copies_in_release(chosen, release, works) if release.manifest.origin == "videos" else ():
        original = entries[copy.first].id if copy.first in entries else "the withdrawn video"
        if copy.share >= COPY_SHARE:
            copies[copy.second] = original
        else:
            notes.append(
                f"{entries[copy.second].id} shares some footage with {original}, and stays unless you name it."
            )
    return copies


def _description(history: list[Taken], release: Release | None, original: str | None) -> str:
    entries = release.manifest.videos if release else []
    own = [video for video in entries if (video.sha256 or video.youtube_id or video.id) == history[-1].footage]
    files = [" and ".join(path.name for path in taken.files) for taken in history if taken.path]
    details = [
        *files[-1:],
        counted(sum(video.rows for video in own), "row") if own else "not in the release now",
        *([f"a copy of {original}"] if original else []),
    ]
    return f"{' and '.join(sorted({video.id for video in own})) or history[-1].video} ({', '.join(details)})"
