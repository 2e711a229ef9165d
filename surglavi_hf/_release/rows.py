"""Records as the rows of a release. Here milliseconds become seconds."""

from collections.abc import Iterator, Sequence

from surglavi_hf._records import Clip, Sentence
from surglavi_hf._release.draft import Row


def sentence_rows(video: str, sentences: Sequence[Sentence]) -> Iterator[Row]:
    for sentence in sentences:
        yield {
            "video": video,
            "t_start": sentence.span.start / 1000,
            "t_end": sentence.span.end / 1000,
            "narration": sentence.text,
            "text_source": sentence.source,
            "filter_reason": sentence.reason and str(sentence.reason),
        }


def clip_rows(config: str, clips: Sequence[Clip], about: Row) -> Iterator[Row]:
    """The clips that belong in this config. `about` is the video's row in the `videos` config."""
    shared = {name: about[name] for name in ("video", "youtube_id", "title", "procedure_type", "specialty", "subject")}
    for clip in clips:
        if config == "unfiltered" or (not clip.reason and config in ("mixed", clip.level)):
            row = {
                "id": clip.id,
                "level": clip.level,
                "t_start": clip.span.start / 1000,
                "t_end": clip.span.end / 1000,
                "caption": clip.caption,
                "narration": clip.narration,
                "caption_source": clip.caption_source,
                "caption_flag": clip.caption_flag,
                "text_source": clip.source,
                "parent_id": clip.parent_id,
                "is_surgical": clip.is_surgical,
                "is_descriptive": clip.is_descriptive,
                **shared,
            }
            if config == "unfiltered":
                row["surgical_score"], row["descriptive_score"] = clip.surgical_score, clip.descriptive_score
                row["filter_reason"] = clip.reason and str(clip.reason)
            yield row
