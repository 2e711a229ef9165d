"""The draft of a windows release from someone's chat records."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._files import file_digest, value_digest
from surglavi_hf._build.saved_splits import Member, split_videos
from surglavi_hf._engine.work import WorkFolder
from surglavi_hf._records import Decision, Failure, Reason, Span, row_id
from surglavi_hf._release.draft import Draft, Row, count_reasons
from surglavi_hf._release.manifest import Manifest, VideoEntry
from surglavi_hf._release.review_folder import Review
from surglavi_hf._release.review_tally import ReviewTally
from surglavi_hf._release.schema import SENTENCES, windows_configs
from surglavi_hf._reporter import Reporter
from surglavi_hf._settings import ReleaseSettings
from surglavi_hf._sources.chat_images import read_bare_jpeg, read_picture
from surglavi_hf._sources.chat_jsonl import ChatRecord
from surglavi_hf._stages.decisions import decided_reason
from surglavi_hf._release.chat import completion_turns, prompt_turns

CONFIGS = [config for config in windows_configs() if config is not SENTENCES]
_FUNNEL = [Reason.NO_NARRATION, Reason.BAD_FRAMES, Reason.REPEAT]
_UNKNOWN_VIDEO = "unknown"
_ABSOLUTE = re.compile(r"[/\\~]|[A-Za-z]:[/\\]|\w+://")
_MOST_NAMED = 8


@dataclass
class _Item:
    record: ChatRecord
    video: str
    span: Span
    id: str = ""
    reason: Reason | None = None
    problem: str = ""
    """Why its frames cannot be used."""
    caption: str | None = None
    """A reviewer's, in place of the record's answer."""


def draft_imported(
    records: Sequence[ChatRecord],
    settings: ReleaseSettings,
    keep_split: bool,
    review: Review,
    work: WorkFolder,
    reporter: Reporter,
) -> Draft:
    if keep_split and settings.model_fields_set & {"val_fraction", "test_fraction", "seed"}:
        raise SurgLaViError("--keep-split draws no split, so it takes no fractions and no seed.")
    items, tally = _examine(records, reporter), ReviewTally(review)
    tally.see((item.id, _narration(item)) for item in items)
    for item in (item for item in items if item.id in review.rows):
        _decide(item, review.rows[item.id])
    videos: dict[str, list[_Item]] = defaultdict(list)
    for item in sorted(items, key=lambda item: (item.video, item.span, item.id)):
        videos[item.video].append(item)
    leaking = [name for name, own in videos.items() if len({i.record.split for i in own if not i.reason}) > 1]
    _warn(items, leaking, keep_split, reporter)

    values: dict[str, Any] = settings.model_dump(mode="json") | {"keep_split": keep_split}
    drawn: dict[str, str] = {}
    if not keep_split:
        members = [Member(name, _kept(own), None) for name, own in videos.items()]
        assignment = split_videos(members, settings, work, reporter)
        drawn, values = assignment.splits, values | assignment.terms
    # A video that leaks has a part, and an entry in the manifest, for each of its splits.
    parts: dict[tuple[str, str], list[_Item]] = defaultdict(list)
    for name, own in videos.items():
        kept_in = {item.record.split for item in own if not item.reason} or {own[0].record.split}
        for item in own:
            parts[name, drawn.get(name) or (item.record.split if item.record.split in kept_in else min(kept_in))] += [
                item
            ]
    numbers = {name: number for number, name in enumerate(videos, 1)}

    def rows(config: str, split: str) -> Iterator[Row]:
        for name, own in ((name, own) for (name, home), own in parts.items() if home == split):
            if config == "videos":
                unknown = dict.fromkeys(["title", "procedure_type", "specialty", "subject", "duration"])
                yield {"video": name, **unknown, "group_number": numbers[name], "rows": _kept(own)}
            elif config == "unfiltered":
                yield from (_row(item) | {"filter_reason": item.reason and str(item.reason)} for item in own)
            else:
                yield from (_row(item) | _chat(item) for item in own if not item.reason)

    failures = [
        Failure(name, f"No record of {name} has all its frames. {own[0].problem}")
        for name, own in videos.items()
        if all(item.problem for item in own)
    ]
    entries = [
        VideoEntry(
            id=name, split=split, group=numbers[name], rows=_kept(own), dropped=count_reasons(i.reason for i in own)
        )
        for (name, split), own in parts.items()
    ]
    counts = {
        "failed_videos": len(failures),
        "videos_in_several_splits": len(leaking) if keep_split else 0,
        "rows_without_times": sum(
            not item.reason and item.record.span is None and not item.span.length for item in items
        ),
    }
    manifest = Manifest(
        kind="windows",
        origin="jsonl",
        license=settings.license,
        settings=values,
        dropped=dict.fromkeys(map(str, _FUNNEL), 0),
        counts=counts,
        review=tally.finish(reporter),
        videos=entries,
    )
    return Draft(manifest, CONFIGS, rows, failures)


def _examine(records: Sequence[ChatRecord], reporter: Reporter) -> list[_Item]:
    """Give each record its id, and mark those that cannot be trained on."""
    digests: dict[Path, str] = {}
    problems: dict[Path, str] = {}
    paths = list(dict.fromkeys(path for record in records for path in record.images))
    with reporter.task("Reading frames", len(paths)) as set_done:
        for done, path in enumerate(paths):
            try:
                read_picture(path)
                digests[path] = file_digest(path)
            except SurgLaViError as error:
                problems[path] = str(error)
            set_done(done)

    items, contents, seen = [], [], set()
    for record in records:
        item = _Item(record, _video_name(record), record.span or Span(0, 0))
        item.id = row_id(item.video, "window", item.span)
        content = value_digest(record.system, record.question, record.answer, [digests.get(p) for p in record.images])
        if faults := [problems[p] for p in record.images if p in problems] if record.images else ["it has no image"]:
            item.problem = f"{record.place}: {faults[0]}."
        if not record.answer.strip():
            item.reason = Reason.NO_NARRATION
        elif item.problem:
            item.reason = Reason.BAD_FRAMES
        elif (item.id, content) in seen:
            item.reason = Reason.REPEAT
        seen.add((item.id, content))
        items.append(item)
        contents.append(content)

    # Several questions about one span are told apart by their content, and copies by a number.
    variants = Counter(shared for shared, _ in seen)
    taken: Counter[str] = Counter()
    for item, content in zip(items, contents, strict=True):
        item.id += f":{content[:12]}" if variants[item.id] > 1 else ""
        taken[item.id] += 1
        item.id += f":{taken[item.id]}" if taken[item.id] > 1 else ""
    return items


def _decide(item: _Item, decision: Decision) -> None:
    """New times only relabel the row: there is no video to take other frames from."""
    item.caption, item.span = decision.caption, decision.span or item.span
    has_text = bool(_narration(item).strip())
    item.reason = decided_reason(item.reason, decision, has_text)
    if item.problem and not item.reason:
        item.reason = Reason.BAD_FRAMES


def _video_name(record: ChatRecord) -> str:
    """Never a path on the author's machine."""
    name = record.video or ""
    return (PureWindowsPath(name).stem if _ABSOLUTE.match(name) else name) or _UNKNOWN_VIDEO


def _warn(items: list[_Item], leaking: list[str], keep_split: bool, reporter: Reporter) -> None:
    if broken := [item.problem for item in items if item.problem]:
        reporter.warn(f"Records left out for want of a frame: {len(broken):,}. The first is {broken[0]}")
    if nameless := sum(item.record.video is None for item in items):
        reporter.warn(f"Records without metadata.video: {nameless:,}. They count as one video, {_UNKNOWN_VIDEO!r}.")
    if timeless := sum(item.record.span is None for item in items):
        reporter.warn(f"Records without metadata.t_start: {timeless:,}. Their t_start and t_end are 0.")
    if leaking:
        names = ", ".join(leaking[:_MOST_NAMED]) + (", ..." if len(leaking) > _MOST_NAMED else "")
        reporter.warn(
            f"The files' split leaks. Videos with records in more than one split: {len(leaking):,} ({names}). "
            + (
                "It is kept as you asked, so validation scores will be too good. Leave out --keep-split to repair it."
                if keep_split
                else "The release has a new split, in which each video stays whole."
            )
        )


def _kept(items: list[_Item]) -> int:
    return sum(not item.reason for item in items)


def _narration(item: _Item) -> str:
    return item.caption or item.record.answer.replace("<\u200b", "<")  # as it was before an export made it safe


def _row(item: _Item) -> Row:
    record = item.record
    is_instant = record.span is not None and not record.span.length and len(record.images) == 1
    return {
        "id": item.id,
        "video": item.video,
        "t_start": item.span.start / 1000,
        "t_end": item.span.end / 1000,
        "narration": _narration(item),
        "text_source": record.text_source,
        "speech_share": None,
        "procedure_type": None,
        "frame_times": [record.span.start / 1000] if record.span and is_instant else None,
    }


def _chat(item: _Item) -> Row:
    record = item.record
    return {
        "images": [{"bytes": read_bare_jpeg(path), "path": None} for path in record.images],
        "prompt": prompt_turns(record.system, record.question, len(record.images)),
        "completion": completion_turns(item.caption or record.answer),
    }
