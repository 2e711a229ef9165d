"""The benchmarks: their tasks, files, clocks and splits."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._sources.folder import list_files
from surglavi_hf._surgclip.evaluation.csv_labels import read_csv
from surglavi_hf._surgclip.evaluation.json_labels import read_bypass, read_cholect50, read_coco
from surglavi_hf._surgclip.evaluation.labels import MAX_CLASSES, Clock, Labels, Track, name_key, split_name
from surglavi_hf._surgclip.evaluation.prompts import built_in
from surglavi_hf._surgclip.evaluation.text_labels import read_class_lines, read_value_lines

_MULTI = {"tool", "triplet"}


@dataclass(frozen=True)
class Task:
    prompts: str | None
    """Its table in prompts.toml."""
    files: str
    """A pattern for the end of a label file's path. Its group, if it has one, is the video's name."""
    count: int | None = None
    """How many classes of the table it has, if not all."""


@dataclass(frozen=True)
class Benchmark:
    name: str
    tasks: Mapping[str, Task]
    """The default comes first."""
    clock: Clock | None = None
    first_class: int = 0
    splits: Mapping[str, Iterable[int]] = field(default_factory=dict)
    """By the first number in a video's name."""
    other_videos: str | None = None
    """The split of the videos that `splits` does not list."""

    def task_name(self, task: str | None) -> str:
        if task is not None and task not in self.tasks:
            raise SurgLaViError(f"{self.name} has no task {task!r}, only {', '.join(self.tasks)}.")
        return task or next(iter(self.tasks))

    def split_of(self, video: str) -> str | None:
        digits = re.search(r"\d{1,9}", video)
        listed = (split for split, numbers in self.splits.items() if digits and int(digits[0]) in numbers)
        return next(listed, self.other_videos)


_ANY_TASK = ("phase", "step", "action", "tool", "triplet")
_CHOLECT50_JSON = r"/(VID\d+)\.json"
_NOT_SHORT_TERM = r"/(?![^/]*short-term)[^/]*\.json"
_BENCHMARKS = [
    Benchmark(
        "cholec80",
        {
            "phase": Task("cholecystectomy_phases", r"/([^/]+)-phase\.txt"),
            "tool": Task("cholecystectomy_tools", r"/([^/]+)-tool\.txt"),
        },
        Clock(25, step=25),
        splits={"train": range(1, 33), "validation": range(33, 41), "test": range(41, 81)},
    ),
    Benchmark(
        "autolaparo",
        {"phase": Task("hysterectomy_phases", r"/label_(\d+)\.txt")},
        Clock(1, first=1),
        first_class=1,
        splits={"train": range(1, 11), "validation": range(11, 15), "test": range(15, 22)},
    ),
    Benchmark(
        "grasp",
        {
            "phase": Task("prostatectomy_phases", _NOT_SHORT_TERM),
            "step": Task("prostatectomy_steps", _NOT_SHORT_TERM),
            "tool": Task("prostatectomy_tools", r"/(?![^/]*long-term)[^/]*\.json"),
        },
        Clock(1),
    ),
    Benchmark("strasbypass70", {"phase": Task("bypass_phases", r"/(SBP\d+)(?:\.mp4)?\.json")}, Clock(1, first=1)),
    Benchmark("bernbypass70", {"phase": Task("bypass_phases", r"/(BBP\d+)(?:\.mp4)?\.json")}, Clock(1, first=1)),
    Benchmark(
        "sar-rarp50",
        {"action": Task("suturing_actions", r"/([^/]+)/action_discrete\.txt")},
        Clock(60, step=6),
        splits={"train": range(1, 41), "test": range(41, 51)},
    ),
    Benchmark(
        "cholect50",
        {
            "triplet": Task("triplets", r"/(VID\d+)(?:\.json|(?:\.triplet)?\.txt)"),
            "tool": Task("cholecystectomy_tools", _CHOLECT50_JSON, count=6),
            "phase": Task("cholecystectomy_phases", _CHOLECT50_JSON),
        },
        Clock(1),
        splits={"validation": (8, 12, 29, 50, 78), "test": (6, 10, 14, 32, 42, 51, 73, 74, 80, 111)},
        other_videos="train",
    ),
    Benchmark("coco", dict.fromkeys(_ANY_TASK, Task(None, r"/[^/]*\.json"))),
    Benchmark("csv", dict.fromkeys(_ANY_TASK[:-1], Task(None, r"/[^/]*\.[ct]sv"))),
]
BENCHMARKS = {benchmark.name: benchmark for benchmark in _BENCHMARKS}


def read_labels(source: Path, benchmark: Benchmark, task: str, predicted: bool = False) -> Labels:
    """From a folder, at any depth, or one file. Predictions may hold scores where labels hold 0 and 1."""
    if not source.exists():
        raise SurgLaViError(f"{source} does not exist.")
    pattern = re.compile(f"(?:{benchmark.tasks[task].files})$", re.IGNORECASE)
    found = {path: pattern.search(path.absolute().as_posix()) for path in list_files(source) or [source]}
    files = {p: m[1] if m and m.groups() else p.stem for p, m in found.items() if m or source.is_file()}
    if benchmark.name in ("grasp", "coco", "csv"):
        parts = _read_collections(list(files), benchmark, task)
    else:
        parts = _read_videos(files, benchmark, task, predicted)
    if not parts:
        raise SurgLaViError(f"{source} has no {task} labels in the form of {benchmark.name}. See docs/evaluation.md.")
    labels = _join(parts, source)
    for track in labels.tracks if labels.multi and not predicted else ():
        if not np.isin(track.values, (0, 1)).all():
            raise SurgLaViError(f"The labels of {track.video} in {source} are not all 0 or 1. Are they predictions?")
    tracks = [replace(track, split=track.split or benchmark.split_of(track.video)) for track in labels.tracks]
    return replace(labels, tracks=tracks, clock=benchmark.clock or labels.clock)


def _read_videos(files: Mapping[Path, str], benchmark: Benchmark, task: str, predicted: bool) -> list[Labels]:
    """One file for each video."""
    classes = list(built_in(benchmark.tasks[task].prompts))[: benchmark.tasks[task].count]

    def read(path: Path, video: str) -> Track:
        if benchmark.name.endswith("bypass70"):
            return read_bypass(path, video, classes)
        if benchmark.name == "cholect50" and path.suffix.lower() == ".json":
            return read_cholect50(path, video, task, len(classes), scored=predicted)
        if task in _MULTI:
            return read_value_lines(path, video, classes)
        return read_class_lines(path, video, classes, benchmark.first_class)

    return [Labels(classes, [read(path, video)], benchmark.clock) for path, video in files.items()]


def _read_collections(files: Sequence[Path], benchmark: Benchmark, task: str) -> list[Labels]:
    """Files that each hold many videos, and name their own classes."""
    if benchmark.name == "csv":
        return [read_csv(path, task in _MULTI) for path in files]
    files = [path for path in files if split_name(path.stem)] or files  # GraSP's folds repeat its training videos
    return [labels for path in files if (labels := read_coco(path, task, task in _MULTI))]


def _join(parts: Sequence[Labels], source: Path) -> Labels:
    classes = all_classes(*parts)
    if len(classes) > MAX_CLASSES:
        raise SurgLaViError(f"{source} has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}.")
    if len({part.clock for part in parts}) > 1:
        raise SurgLaViError(f"{source} mixes labels by time with labels by image file.")
    tracks: dict[str, Track] = {}
    for track in (track for part in parts for track in part.with_classes(classes).tracks):
        if tracks.setdefault(name_key(track.video), track) is not track:
            raise SurgLaViError(f"{source} has more than one file for {track.video}. Name a folder or file within it.")
    described = {name: text for part in parts for name, text in (part.descriptions or {}).items()}
    return Labels(classes, sorted(tracks.values(), key=lambda track: track.video), parts[0].clock, described)


def all_classes(*parts: Labels) -> list[str]:
    names: dict[str, str] = {}
    for name in (name for part in parts for name in part.classes):
        names.setdefault(name_key(name), name)
    return list(names.values())
