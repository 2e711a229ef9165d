"""A folder of the user's videos, with their transcripts and videos.csv."""

import os
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._records import Edits, Failure, Video
from surglavi_hf._sources.plain_text import tidy
from surglavi_hf._sources.sheet import PUBLIC_COLUMNS, SHEET_NAME, Entry, group_key, read_sheet
from surglavi_hf._sources.table import column_name
from surglavi_hf._sources.transcripts.read import SUFFIXES

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".wmv"}
_UNREAD_SUFFIXES = {".doc", ".odt", ".pages", ".pdf", ".rtf", ".xlsx"}
_MISSAVED_SHEETS = {"videos.xlsx", "videos.xls", "videos.ods", "videos.tsv", "videos.csv.txt", "videos.csv.csv"}
_OWN_FOLDER_MARKERS = ("surglavi.json", "surglavi-work.json", "surglavi-small.json")


@dataclass
class Folder:
    videos: list[Video] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    """The further columns that the user chose to publish."""
    failures: list[Failure] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_folder(source: Path, language: str = "en", keep_columns: Collection[str] = ()) -> Folder:
    """Find the videos in a folder and below it, or take the one file given."""
    if not source.exists():
        raise SurgLaViError(f"{source} does not exist.")
    folder = Folder()
    whole = source.is_dir()
    root = source if whole else source.parent
    files = list_files(root) if whole else sorted(path for path in root.iterdir() if path.is_file())
    paths = [path for path in files if path.suffix.lower() in VIDEO_SUFFIXES] if whole else [source]
    if not paths:
        raise SurgLaViError(f"{source} holds no video. These are read: {', '.join(sorted(VIDEO_SUFFIXES))}.")

    entries, strays = _match_sheets(root, files, paths, whole, folder.warnings)
    folder.columns = _kept_columns(keep_columns, entries.values())
    transcripts = _match_transcripts(files, paths, language, whole, folder.warnings)
    by_id: dict[str, list[Video]] = defaultdict(list)
    for path in paths:
        entry = entries.get(path, Entry(0, "", {}))
        if path not in entries and (
            stray := next((e for e in strays if e.get("id") or e.get("group") or e.masks), None)
        ):
            # A slip in the sheet must not publish a file name, or part a patient's videos.
            message = f"{path.name} is not in {SHEET_NAME}, whose line {stray.line} names {stray.file!r}, which does "
            folder.failures.append(Failure(path.name, message + "not exist. Correct that line, or delete it."))
            continue
        if not entry.get("id") and any(other.get("id") for other in entries.values()):
            folder.warnings.append(f"{path.name} has no id in {SHEET_NAME}, so its file name is published.")
        group = entry.get("group")
        video = Video(
            entry.get("id") or tidy(path.stem),
            path,
            transcripts.get(path),
            group_key(group) if group else None,
            entry.get("title"),
            entry.get("procedure"),
            entry.get("specialty"),
            entry.get("subject"),
            {column: entry.get(column) for column in folder.columns},
            Edits(masks=entry.masks),
        )
        by_id[video.id.casefold()].append(video)

    for _, namesakes in sorted(by_id.items()):
        if len(namesakes) == 1:
            folder.videos += namesakes
            continue
        names = [video.path.relative_to(root).as_posix() for video in namesakes]
        message = f"{' and '.join(names)} would share the name {namesakes[0].id!r}. "
        folder.failures += [Failure(name, f"{message}Give each its own id in {SHEET_NAME}.") for name in names]
    return folder


def list_files(root: Path) -> list[Path]:
    """All files below `root`, except hidden ones, Word's lock files, releases and work folders."""
    found, seen = [], set()
    for directory, folders, names in os.walk(root, followlinks=True):
        real = os.path.realpath(directory)
        if real in seen or (Path(directory) != root and any(marker in names for marker in _OWN_FOLDER_MARKERS)):
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        found += [Path(directory, name) for name in sorted(names) if not name.startswith((".", "~$"))]
    return found


def _fold(name: str) -> str:
    return tidy(name).casefold()


def _match_sheets(
    root: Path, files: list[Path], videos: list[Path], whole: bool, warnings: list[str]
) -> tuple[dict[Path, Entry], list[Entry]]:
    """Each video's row, and the rows that name no video. A sheet covers its own folder and those below."""
    entries: dict[Path, Entry] = {}
    strays = []
    for sheet in (path for path in files if path.name.lower() == SHEET_NAME):
        by_path, by_name = defaultdict(list), defaultdict(list)
        for video in (video for video in videos if video.is_relative_to(sheet.parent)):
            relative = video.relative_to(sheet.parent)
            by_path[_fold(relative.as_posix())].append(video)
            for name in {relative.name, relative.stem, relative.with_suffix("").as_posix()}:
                by_name[_fold(name)].append(video)
        for entry in read_sheet(sheet):
            where = f"{sheet.relative_to(root).as_posix()}, line {entry.line}"
            name = _fold(entry.file)
            absolute = bool(re.match(r"/|\w:/", name))
            matches = by_path[name] or by_name[PurePosixPath(name).name if absolute else name]
            if len(matches) > 1:
                raise SurgLaViError(f"{where}: {entry.file!r} fits several videos. Give its folder and suffix too.")
            if not matches and whole:
                strays.append(entry)
                warnings.append(f"{where}: there is no video {entry.file!r}.")
            elif matches and (earlier := entries.setdefault(matches[0], entry)).cells != entry.cells:
                raise SurgLaViError(f"{where}: {entry.file!r} is also on line {earlier.line}, with other values.")
    for path in files:
        if not entries and _fold(path.name) in _MISSAVED_SHEETS:
            raise SurgLaViError(f"{path.name} is not read. Save it as {SHEET_NAME}, or move it away.")
    return entries, strays


def _kept_columns(names: Collection[str], entries: Collection[Entry]) -> list[str]:
    columns = [column_name(name) for name in names]
    for column in columns:
        if column in ("file", "group"):
            raise SurgLaViError(f"The column {column!r} of {SHEET_NAME} is never published.")
        if not any(column in entry.cells for entry in entries):
            raise SurgLaViError(f"{SHEET_NAME} has no column {column!r} to keep.")
    return [column for column in dict.fromkeys(columns) if column not in ("id", *PUBLIC_COLUMNS)]


def _match_transcripts(
    files: list[Path], videos: list[Path], language: str, whole: bool, warnings: list[str]
) -> dict[Path, Path]:
    """A transcript has the video's stem, or its whole name, perhaps followed by the language: talk.en.vtt."""
    stems = {(video.parent, _fold(name)) for video in videos for name in (video.stem, video.name)}
    candidates: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    for path in files:
        if path.suffix.lower() in (*SUFFIXES, *_UNREAD_SUFFIXES) and path.name.lower() != SHEET_NAME:
            stem = _fold(path.stem)
            if (path.parent, stem) not in stems:
                stem = re.sub(rf"\.{language}(-\w+)?$", "", stem)
            candidates[path.parent, stem].append(path)

    transcripts = {}
    for video in videos:
        beside = [path for name in (video.name, video.stem) for path in candidates.get((video.parent, _fold(name)), [])]
        readable = [path for path in beside if path.suffix.lower() in SUFFIXES]
        if readable:
            transcripts[video] = min(readable, key=lambda path: SUFFIXES.index(path.suffix.lower()))
        if len(readable) > 1:
            warnings.append(f"{video.name} has {len(readable)} transcripts. Only {transcripts[video].name} is used.")
        if beside and not readable:
            warnings.append(f"{beside[0].name} is not read. If it is the transcript, save it as .docx or .txt.")
    if whole and len(transcripts) < len(videos):
        orphans = [p.name for key, paths in candidates.items() if key not in stems for p in paths]
        if orphans := [name for name in orphans if name.lower().endswith(tuple(SUFFIXES))]:
            more = f" and {len(orphans) - 5} more" if len(orphans) > 5 else ""
            warnings.append(f"Not used, as no video beside them has the same name: {', '.join(orphans[:5])}{more}.")
    return transcripts
