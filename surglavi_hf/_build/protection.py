"""Ruling on privacy flags, and removing what they mark from a video's text and pictures."""

from collections import Counter
from dataclasses import replace

from surglavi_hf._files import value_digest
from surglavi_hf._records import Corpus, Reason, Segment, Video
from surglavi_hf._release.manifest import ScreenEntry
from surglavi_hf._release.review_folder import Flag, Review
from surglavi_hf._reporter import Reporter
from surglavi_hf._settings import VideoSettings
from surglavi_hf._stages.privacy.identifiers import redact, replacements


def protect_text(video: Video, review: Review, settings: VideoSettings, reporter: Reporter) -> Video:
    flags = [_ruled(flag, video, review, settings.flagged_text == "replace") for flag in video.flags]
    removed = [flag for flag in flags if flag.state == "removed"]
    table = replacements((flag.text, flag.kind) for flag in removed)

    def clean(text: str | None) -> str | None:
        # In a label such as DOE_JANE, what was found is not spelt as it stands, and so all of it goes.
        stays = any(flag.text not in (text or "") and _squeezed(flag.text) in _squeezed(text) for flag in removed)
        return text and ("[REMOVED]" if stays and redact(text, table) == text else redact(text, table))

    name = video.id
    if clean(name) != name or any(f.place == "details" and _squeezed(f.text) in _squeezed(name) for f in removed):
        name = f"video-{value_digest(video.digest, video.path.name)[:8]}"
        reporter.warn(f"{video.path.name} is published as {name}. To choose its name, give it an id in videos.csv.")
    return replace(
        video,
        id=name,
        title=clean(video.title),
        procedure=clean(video.procedure),
        specialty=clean(video.specialty),
        subject=clean(video.subject),
        columns={column: clean(value) for column, value in video.columns.items()},
        sentences=tuple(replace(s, text=redact(s.text, table)) for s in video.sentences) if table else video.sentences,
        text_key=(video.text_key, table),
        edits=replace(video.edits, replacements=table),
        flags=tuple(flag.model_copy(update={"video": name}) for flag in flags),
    )


def protect_pictures(video: Video, review: Review, settings: VideoSettings) -> Video:
    action = settings.flagged_frames
    flags = [_ruled(f, video, review, action != "flag") if f.place == "picture" else f for f in video.flags]
    removed = [flag for flag in flags if flag.place == "picture" and flag.state == "removed"]
    masks = tuple(flag.box for flag in removed if flag.box and action != "drop")
    blocked = tuple(span for flag in removed if flag.box not in masks for span in flag.spans)
    video = replace(
        video, flags=tuple(flags), edits=replace(video.edits, masks=video.edits.masks + masks, blocked=blocked)
    )
    # Accepting a row does not bring it back. Clearing the flag does.
    return video.map(lambda row: row.marked(Reason.PRIVACY) if any(map(row.span.overlaps, blocked)) else row)


def summarise_flags(corpus: Corpus, reporter: Reporter) -> ScreenEntry:
    shown = in_removed_text = 0
    for video in corpus.videos:
        for flag in (flag for flag in video.flags if flag.state == "open"):
            if video.source_copy or _is_on_a_row(flag, video.kept):
                shown += 1
            elif flag.place == "speech":
                in_removed_text += 1
    if shown:
        reporter.warn(f"Open privacy flags: {shown:,}. Settle them in `surglavi-hf review`, and build again.")
    kinds = Counter(flag.kind for video in corpus.videos for flag in video.flags)
    return ScreenEntry(
        flags=dict(sorted(kinds.items())),
        open_flags=shown,
        open_in_removed_text=in_removed_text,
        pictures="overlay text" in corpus.models,
    )


def _ruled(flag: Flag, video: Video, review: Review, automatic: bool) -> Flag:
    """Its id holds what was found, so a ruling never covers something that the reviewer has not seen."""
    name = value_digest(video.digest, flag.kind, flag.place, flag.text or repr(flag.spans))[:16]
    ruling = review.flags.get(name)
    state = "cleared" if ruling == "cleared" else "removed" if ruling or automatic else "open"
    return flag.model_copy(update={"id": name, "video": video.id, "state": state})


def _is_on_a_row(flag: Flag, rows: list[Segment]) -> bool:
    if flag.place == "speech":
        table = replacements([(flag.text, flag.kind)])
        return any(redact(text, table) != text for row in rows for text in (row.narration or "", row.text))
    return flag.place == "details" or any(row.span.overlaps(flagged) for row in rows for flagged in flag.spans)


def _squeezed(text: str | None) -> str:
    return "".join(filter(str.isalnum, (text or "").casefold()))
