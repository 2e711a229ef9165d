"""The rows of stored releases in today's columns, and a draft that takes some of them."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from surglavi_hf._release.columns import extra_column_name
from surglavi_hf._release.draft import Draft
from surglavi_hf._release.layout import Config, Layout, Row
from surglavi_hf._release.manifest import Manifest, VideoEntry
from surglavi_hf._release.reader import Among, StoredRelease
from surglavi_hf._release.source_videos import carried_videos, source_files

Place = tuple[str, str]
"""A video's id and split. An import that kept a leaking split has one id in several."""

MEDIA = ("images", "clip")
SOURCE = "source_release"
OUTLINE = ("id", "video", "level", "t_start", "t_end", "filter_reason", SOURCE)


@dataclass
class Taken:
    """What a new release takes from a stored one."""

    release: StoredRelease
    videos: dict[Place, VideoEntry]
    """Each with its entry in the new release."""
    ids: dict[str, str] | None = None
    """The rows, each with its new id. By default all those of the videos."""
    parents: Mapping[str, str | None] = field(default_factory=dict)
    """By new id, where the links have been drawn again."""
    described_elsewhere: set[Place] = field(default_factory=set)
    """Videos whose details and sentences another release gives."""
    part_names: dict[str, str] = field(default_factory=dict)
    """In a merge, the new name of each of its parts."""

    def part_of(self, row: Row) -> str:
        return self.part_names.get(row.get(SOURCE, "")) or next(iter(self.part_names.values()))

    def rows(self, config: Config, split: str) -> Iterator[Row]:
        old_splits = {old_split for (_, old_split), entry in self.videos.items() if entry.split == split}
        among = ("video", {video for video, _ in self.videos})
        for old_split, row in stored_rows(self.release, config, old_splits, among=among):
            place = row["video"], old_split
            if (entry := self.videos.get(place)) is None or entry.split != split:
                continue
            if "id" not in row:
                if place in self.described_elsewhere:
                    continue
            elif self.ids is not None:
                if row["id"] not in self.ids:
                    continue
                row["id"] = self.ids[row["id"]]
            row["video"] = entry.id
            if SOURCE in row and self.part_names:
                row[SOURCE] = self.part_of(row)
            if "parent_id" in row:
                row["parent_id"] = self.parents.get(row["id"], row["parent_id"])
            if config.select is None:
                row |= {"rows": entry.rows, "group_number": entry.group}
            yield row


def draft_of_videos(release: StoredRelease, keep: Callable[[VideoEntry], bool]) -> Draft:
    """The release with only these videos. It may be written over the release itself."""
    release.require_sound(release.manifest.configs)
    taken = Taken(release, {(video.id, video.split): video for video in release.manifest.videos if keep(video)})
    manifest = release.manifest.model_copy(deep=True)
    if manifest.review and len(taken.videos) < len(manifest.videos):
        manifest.review = None  # its figures count rows that are gone
    layout = layout_of([release])
    if manifest.parts:
        rows = stored_rows(release, layout.config(layout.kept_config), columns=OUTLINE)
        held = Counter(row.get(SOURCE) for split, row in rows if (row["video"], split) in taken.videos)
        for part in manifest.parts:
            part.rows = held[part.name] + held[None]
        manifest.parts = [part for part in manifest.parts if part.rows]
    return make_draft(manifest, layout, [taken])


def make_draft(manifest: Manifest, layout: Layout, sources: Sequence[Taken]) -> Draft:
    """`manifest` says how the rows were made. What it says of videos, rows and files is filled in here."""

    def rows(config: str, split: str) -> Iterator[Row]:
        for source in sources:
            yield from source.rows(layout.config(config), split)

    videos = {(video.id, video.split): video for source in sources for video in source.videos.values()}
    met = {reason for video in videos.values() for reason in video.dropped}
    funnel = {reason: 0 for reason, count in manifest.dropped.items() if reason in met or not count}
    fresh: dict[str, Any] = {"videos": list(videos.values()), "dropped": funnel, "configs": {}, "files": {}}
    fresh |= {name: Manifest.model_fields[name].default for name in ("format_version", "made_with", "card_sha256")}
    if leaking := sum(splits > 1 for splits in Counter(video for video, _ in videos).values()):
        fresh["counts"] = manifest.counts | {"videos_in_several_splits": leaking}
    files: dict[str, Path] = {}
    for source in sources:
        carried = carried_videos(source.release.manifest)
        names = {video.id: carried[old] for (old, _), video in source.videos.items() if old in carried}
        source.release.download(names.values())
        files |= {video: source.release.path / name for video, name in names.items()}
    return Draft(manifest.model_copy(update=fresh), layout, rows, side_files=source_files(files))


def layout_of(releases: Sequence[StoredRelease], with_source: bool = False) -> Layout:
    """With the columns that any of them adds."""
    layout = releases[0].layout
    about = next(config for config in layout.configs if config.select is None)
    stored = (name for release in releases for name in release.columns(about.name))
    layout = layout.with_labels(sorted({kind for release in releases for kind in release.manifest.label_kinds}))
    layout = layout.with_sheet_columns(dict.fromkeys(name for name in stored if name not in (*about.columns, SOURCE)))
    if with_source or any(SOURCE in release.columns(layout.kept_config) for release in releases):
        layout = replace(layout, configs=tuple(replace(c, columns=(*c.columns, SOURCE)) for c in layout.configs))
    return layout


def row_digest(row: Row) -> bytes:
    """Independent of the order of its columns."""
    return hashlib.sha256(repr(sorted(row.items())).encode()).digest()[:16]


def stored_rows(
    release: StoredRelease,
    config: Config,
    splits: Collection[str] | None = None,
    *,
    media: bool = True,
    columns: Collection[str] | None = None,
    among: Among | None = None,
) -> Iterator[tuple[str, Row]]:
    """Each row with its split, and with just the config's columns, whichever version wrote it."""
    if config.name not in release.manifest.configs:
        return
    wanted = [name for name in (*config.columns, *config.extra_columns) if media or name not in MEDIA]
    wanted = [name for name in wanted if columns is None or name in columns]
    stored = release.columns(config.name)
    renamed = {name: extra_column_name(name) for name in stored if name not in config.columns}
    renamed = {old: new for old, new in renamed.items() if new in wanted}
    lacking = [name for name in wanted if name not in stored and name not in renamed.values()]
    fill = {name: _default(name, release.manifest) for name in lacking}
    read = [name for name in stored if name in wanted or name in renamed]
    for split in release.splits(config.name):
        if splits is None or split in splits:
            for row in release.rows(config.name, split, read, among):
                for old, new in renamed.items():
                    row[new] = row.pop(old)
                for name, value in fill.items():
                    row[name] = value(row)
                if "labels" in row and config.label_kinds:
                    row["labels"] = {kind: (row["labels"] or {}).get(kind, []) for kind in config.label_kinds}
                yield split, row


def _default(column: str, manifest: Manifest) -> Callable[[Row], Any]:
    """The value of a column that the stored release does not have."""
    masks = {video.id: [list(box) for box in video.masks] for video in manifest.videos}
    known: dict[str, Callable[[Row], Any]] = {
        "masks": lambda row: masks.get(row["video"], []),
        "caption": lambda row: row.get("narration"),
        "caption_source": lambda row: "narration",
        "language": lambda row: manifest.settings.get("language", "en"),
    }
    return known.get(column, lambda row: None)
