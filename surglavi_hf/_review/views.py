"""What the page is told, as plain values. Times are milliseconds."""

from dataclasses import asdict
from typing import Any

import numpy as np

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._records import LEVELS, Reason
from surglavi_hf._release.card import REASONS
from surglavi_hf._release.review_folder import Flag, text_digest
from surglavi_hf._release.review_tally import accepted_as_built, is_edited, judged_run, wilson_interval
from surglavi_hf._review.desk import MAX_SAMPLE, Desk
from surglavi_hf._review.search import Query, in_order, matches

View = dict[str, Any]

PAGE = 50
_PREVIEW = 160  # characters of a caption in the list
_MOST_LOST = 500
_LONGEST_LIST = MAX_SAMPLE  # rows that are sent at once to reach the open one


def release_view(desk: Desk) -> View:
    catalogue, manifest = desk.catalogue, desk.catalogue.release.manifest
    reasons = {*catalogue.values("filter_reason"), *(built.reason for built in desk.review.built.values())}
    return {
        "name": manifest.settings.get("name") or desk.path.resolve().name,
        "origin": manifest.origin,
        "screened": manifest.screen is not None,
        "videos": [[name, catalogue.about.get(name, {}).get("title")] for name in catalogue.videos],
        "splits": catalogue.values("split"),
        "procedures": catalogue.values("procedure_type"),
        "levels": [level for level in LEVELS if level in catalogue.values("level")],
        "reasons": sorted(filter(None, reasons | {Reason.REVIEWER.value})),
        "reason_names": REASONS,
        "flag_kinds": sorted({flag.kind for flag in desk.flags.values()}),
    }


def progress_view(desk: Desk) -> View:
    return {
        "build": desk.catalogue.digest,
        "rows": len(desk.catalogue),
        "kept": int((desk.reasons == "").sum()),
        **{name: int(marked.sum()) for name, marked in desk.marks.items()},
        "open_flags": sum(desk.flag_state(flag) == "open" for flag in desk.flags.values()),
        "lost": len(desk.lost),
        "can_undo": desk.can_undo,
        "sample": _sample_view(desk),
    }


def page_view(desk: Desk, query: Query) -> View:
    order = in_order(desk, query)
    places = np.flatnonzero(matches(desk, query)[order])

    def count_up_to(row: str) -> int:
        place = np.flatnonzero(order == desk.catalogue.index.get(row, -1))
        return int(np.searchsorted(places, place[0], side="right")) if len(place) else 0

    first, reach = count_up_to(query.after), count_up_to(query.through)
    stop = max(first, reach if query.video or reach <= _LONGEST_LIST else 0) + PAGE
    rows = [_brief(desk, index, desk.catalogue.row(index)) for index in order[places[first:stop]].tolist()]
    return {"total": len(places), "rows": rows, "more": stop < len(places)}


def row_view(desk: Desk, row_id: str) -> View:
    index = desk.index_of(row_id)
    row, state = desk.catalogue.row(index), desk.state(index)
    return _brief(desk, index, row) | {
        "text": state.text,
        "narration": row["narration"] if row["level"] and row["narration"] != state.text else None,
        "split": row["split"],
        "procedure": row["procedure_type"],
        "caption_flag": row["caption_flag"],
        "built": {"text": state.built.text, "reason": state.built.reason, **asdict(state.built.span)},
        "seen": text_digest(state.built.text),
    }


def video_view(desk: Desk, video: str) -> View:
    catalogue, configs = desk.catalogue, desk.catalogue.release.manifest.configs
    if video not in catalogue.entries:
        raise SurgLaViError(f"The release has no video {video!r}.")
    indexes = catalogue.videos.get(video, range(0))
    return {
        "id": video,
        "title": catalogue.about.get(video, {}).get("title"),
        "youtube_id": catalogue.entries[video].youtube_id,
        "duration": desk.duration(video),
        "has_clips": "clips" in configs,
        "has_frames": "windows" in configs or "frames" in configs,
        "rows": [_brief(desk, index, row) for index, row in zip(indexes, catalogue.rows(indexes), strict=True)],
        "flags": [flag_view(desk, flag) for flag in desk.flags_of.get(video, [])],
        "sentences": [
            {
                "start": round(s["t_start"] * 1000),
                "end": round(s["t_end"] * 1000),
                "text": s["narration"],
                "reason": s["filter_reason"],
            }
            for s in catalogue.sentences(video)
        ],
    }


def flag_view(desk: Desk, flag: Flag) -> View:
    settings = desk.catalogue.release.manifest.settings
    masks = flag.box is not None and settings.get("flagged_frames") != "drop"
    return flag.model_dump() | {"state": desk.flag_state(flag), "masks": masks}


def lost_view(desk: Desk) -> list[View]:
    built = desk.review.built
    return [
        {"id": row, "text": built[row].text if row in built else None, **asdict(desk.review.rows[row])}
        for row in desk.lost[:_MOST_LOST]
    ]


def _brief(desk: Desk, index: int, row: View) -> View:
    state = desk.state(index)
    flags = (flag for flag in desk.flags_of.get(row["video"], []) if desk.flag_state(flag) == "open")
    return {
        "id": row["id"],
        "video": row["video"],
        "level": row["level"],
        "start": state.span.start,
        "end": state.span.end,
        "preview": state.text[:_PREVIEW],
        "reason": state.reason,
        "verdict": state.decision.verdict,
        "edited": is_edited(state.decision),
        "changed": state.changed,
        "flagged": any(f.place == "details" or any(map(state.span.overlaps, f.spans)) for f in flags),
    }


def _sample_view(desk: Desk) -> View:
    """The same figures that the next build will put on the card."""
    sample, decisions = desk.review.sample, desk.review.rows
    if not desk.sample_holds:
        return {"size": 0, "outdated": bool(sample.rows)}
    changed = desk.marks["changed"]
    current = {r: decisions[r] for r in sample.rows if r in decisions and not changed[desk.catalogue.index[r]]}
    judged = judged_run(sample, current)
    accepted = accepted_as_built(judged)
    return {
        "size": len(sample.rows),
        "judged": len(judged),
        "accepted": accepted,
        "interval": wilson_interval(accepted, len(judged)) if judged else None,
        "next": sample.rows[len(judged)] if len(judged) < len(sample.rows) else None,
    }
