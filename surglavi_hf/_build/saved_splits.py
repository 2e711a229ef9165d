"""The split of a work folder's videos: drawn once, then kept, so that later builds and added videos move nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from filelock import FileLock
from pydantic import BaseModel

from surglavi_hf._engine.work import WorkFolder
from surglavi_hf._errors import NewerFormatError, SurgLaViError
from surglavi_hf._files import read_versioned, write_text
from surglavi_hf._records import Corpus, Video
from surglavi_hf._release.manifest import Manifest
from surglavi_hf._release.splits import TEST, TRAIN, VALIDATION, Group, assign
from surglavi_hf._reporter import Reporter
from surglavi_hf._settings import ReleaseSettings, parse_settings

_FILE = "splits.json"
_FORMAT_VERSION = 1
_TERMS = {"val_fraction", "test_fraction", "seed"}


@dataclass(frozen=True)
class Member:
    """A video to be split."""

    id: str
    rows: int
    procedure: str | None
    digest: str | None = None
    group_keys: tuple[str, ...] = ()
    """Videos that share one of these, such as a patient, stay together."""

    @property
    def keys(self) -> list[str]:
        """All that it is known by, so that neither a new name nor a new encoding moves it."""
        return [f"id:{self.id}", *([f"sha256:{self.digest}"] if self.digest else []), *self.group_keys]


@dataclass(frozen=True)
class Assignment:
    splits: dict[str, str]
    group_numbers: dict[str, int]
    terms: dict[str, float]
    """The fractions and seed that it was drawn with."""


class _Draw(BaseModel):
    terms: dict[str, float | int]
    splits: dict[str, str] = {}


class _Saved(BaseModel):
    format_version: int = _FORMAT_VERSION
    draws: list[_Draw] = []
    """One for each choice of fractions and seed, the latest last."""


def split_corpus(
    corpus: Corpus,
    originals: Mapping[str, Sequence[str]],
    settings: ReleaseSettings,
    work: WorkFolder,
    reporter: Reporter,
) -> Corpus:
    """`originals` has, by video id, the videos of which it is a copy."""

    def member(video: Video) -> Member:
        keys = [f"group:{video.group}"] if video.group else []
        keys += [f"id:{original}" for original in originals.get(video.id, ())]
        return Member(video.id, len(video.kept), video.procedure, video.digest, tuple(keys))

    drawn = split_videos(list(map(member, corpus.videos)), settings, work, reporter)
    corpus = corpus.map(lambda v: replace(v, split=drawn.splits[v.id], group_number=drawn.group_numbers[v.id]))
    asked = {video.split for video in corpus.videos if video.questions}
    for split in sorted({video.split for video in corpus.videos if video.kept and asked} - asked):
        reporter.warn(f"The qa config has no {split} split: none of the videos in it gives a question.")
    return corpus.noting(settings=drawn.terms)


def split_videos(
    members: Sequence[Member], settings: ReleaseSettings, work: WorkFolder, reporter: Reporter
) -> Assignment:
    groups = _grouped(members)
    with FileLock(work.root / f"{_FILE}.lock"):
        saved = _load(work)
        draw = _current_draw(saved, settings, reporter)
        fixed = {key: split for key, group in groups.items() if (split := _saved_split(group, draw, reporter))}
        terms = parse_settings(ReleaseSettings, draw.terms)
        summaries = [_summary(key, group) for key, group in groups.items()]
        chosen = assign(summaries, fixed, terms.val_fraction, terms.test_fraction, terms.seed)
        # A group without rows stays free, so that a build which dropped everything does not tie all videos to train.
        settled = [group.key for group in summaries if group.rows or group.key in fixed]
        draw.splits |= {known_as: chosen[key] for key in settled for video in groups[key] for known_as in video.keys}
        write_text(work.root / _FILE, saved.model_dump_json(indent=1))

    filled = [group for group in summaries if group.rows]
    for split, fraction in ((VALIDATION, terms.val_fraction), (TEST, terms.test_fraction)):
        if fraction and filled and all(chosen[group.key] != split for group in filled):
            reporter.warn(_why_empty(split, len(filled)))
    if filled and all(chosen[group.key] != TRAIN for group in filled):
        reporter.warn(_why_empty(TRAIN, len(filled)))
    return Assignment(
        {video.id: chosen[key] for key, group in groups.items() for video in group},
        {video.id: number for number, group in enumerate(groups.values(), 1) for video in group},
        draw.terms,
    )


def adopt_split(work: WorkFolder, release: Manifest) -> None:
    """Start a new work folder from the split of the release that is being rebuilt."""
    with FileLock(work.root / f"{_FILE}.lock"):
        if not (work.root / _FILE).exists():
            splits = {m: v.split for v in release.videos if v.rows for m in Member(v.id, 0, None, v.sha256).keys}
            draw = _Draw(terms={term: release.settings[term] for term in sorted(_TERMS)}, splits=splits)
            write_text(work.root / _FILE, _Saved(draws=[draw]).model_dump_json(indent=1))


def _load(work: WorkFolder) -> _Saved:
    path = work.root / _FILE
    try:
        return parse_settings(_Saved, read_versioned(path, _FORMAT_VERSION), str(path)) if path.exists() else _Saved()
    except NewerFormatError:
        raise
    except SurgLaViError as error:
        raise SurgLaViError(f"{error} Delete it: the build then takes the split from the release at --out.") from error


def _current_draw(saved: _Saved, settings: ReleaseSettings, reporter: Reporter) -> _Draw:
    """A fraction or seed that the user did not give is that of the last build."""
    last = saved.draws[-1].terms if saved.draws else settings.model_dump(include=_TERMS)
    terms = last | settings.model_dump(include=_TERMS & settings.model_fields_set)
    if terms != last:
        reporter.warn(
            "The fractions or seed differ from this work folder's last build, so videos may change split. "
            "Do not test a model from one split on the other."
        )
    draw = next((draw for draw in saved.draws if draw.terms == terms), _Draw(terms=terms))
    saved.draws = [*(other for other in saved.draws if other is not draw), draw]
    return draw


def _grouped(members: Iterable[Member]) -> dict[str, list[Member]]:
    """Videos joined by any chain of shared keys, under the first of their ids."""
    by_key = defaultdict(list)
    ordered = sorted(members, key=lambda video: video.id)
    for video in ordered:
        for known_as in video.keys:
            by_key[known_as].append(video)
    groups, seen = {}, set()
    for first in ordered:
        if first.id not in seen:
            seen.add(first.id)
            group = groups[first.id] = [first]
            for video in group:
                for other in (other for known_as in video.keys for other in by_key.pop(known_as, ())):
                    if other.id not in seen:
                        seen.add(other.id)
                        group.append(other)
    return groups


def _saved_split(group: list[Member], draw: _Draw, reporter: Reporter) -> str | None:
    splits = {draw.splits[known_as] for video in group for known_as in video.keys if known_as in draw.splits}
    if len(splits) <= 1:
        return next(iter(splits), None)
    # Once a model has seen one of them, the others can test it no longer.
    split = TRAIN if TRAIN in splits else VALIDATION
    names = ", ".join(video.id for video in group)
    reporter.warn(f"{names} belong together, but earlier builds had them in different splits. All are now in {split}.")
    return split


def _summary(key: str, group: list[Member]) -> Group:
    rows: Counter[str] = Counter()
    for video in group:
        if video.rows:
            rows[(video.procedure or "").casefold()] += video.rows
    return Group(key, rows.total(), tuple(procedure for procedure, _ in rows.most_common()) or ("",))


def _why_empty(split: str, groups: int) -> str:
    if split != TRAIN and groups == 1:
        return f"There is no {split} split: all rows come from one video or group, and dividing that would leak."
    if split == TEST and groups == 2:
        return "There is no test split: that takes at least three videos or groups."
    return f"There is no {split} split: the saved assignment has none of these videos in it. A new --seed draws again."
