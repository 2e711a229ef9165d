"""The columns of every config, declared once: they give the Parquet schema and the card's table of fields."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from datasets import Features, Image, List, Value, Video

_TEXT, _NUMBER, _INTEGER, _FLAG = Value("string"), Value("float64"), Value("int64"), Value("bool")
# A part must have no `image` key, not even a null one, or TRL stops counting it as a placeholder.
_TURNS = List({"role": _TEXT, "content": List({"type": _TEXT, "text": _TEXT})})

COLUMNS: dict[str, tuple[Any, str]] = {
    "id": (_TEXT, "The row's id. It stays the same in a rebuild."),
    "video": (_TEXT, "The video's name."),
    "t_start": (_NUMBER, "Seconds from the start of the video, as a player shows them."),
    "t_end": (_NUMBER, "Seconds to the end, which is not included."),
    "narration": (_TEXT, "What is said, in whole sentences."),
    "text_source": (_TEXT, "`structured` if most words are from a supplied transcript, `whisper` if recognised."),
    "speech_share": (_NUMBER, "Share of the window during which a sentence is being spoken."),
    "frame_times": (List(_NUMBER), "Seconds. Each image is the frame on screen at that time."),
    "images": (List(Image()), "The frames, as JPEG."),
    "prompt": (_TURNS, "System and user turns, with one placeholder per image."),
    "completion": (_TURNS, "The assistant turn: the narration."),
    "clip": (Video(decode=False), "The clip, as MP4 without sound."),
    "youtube_id": (_TEXT, "Where the video can be fetched, if it is on YouTube."),
    "level": (_TEXT, "`fine` (a task), `mid` (a step) or `coarse` (a phase)."),
    "caption": (_TEXT, "The text to train on."),
    "caption_source": (_TEXT, "`narration` as spoken, `enriched` by a language model, or edited by a `reviewer`."),
    "caption_flag": (_TEXT, "Why a language model's rewrite was refused, if it was."),
    "parent_id": (_TEXT, "The kept clip one level up that overlaps this one most, or null."),
    "is_surgical": (_FLAG, "The picture filter's verdict (model-labelled); null if there is none."),
    "is_descriptive": (_FLAG, "The text filter's verdict (model-labelled); null if there is none."),
    "surgical_score": (_NUMBER, "Share of the scored frames that were surgical."),
    "descriptive_score": (_NUMBER, "The local text filter's score, from 0 to 1."),
    "model_labelled": (List(_TEXT), "The fields of this row that a model filled in."),
    "filter_reason": (_TEXT, "Why it was left out, or null if it was kept."),
    "title": (_TEXT, "The video's title."),
    "procedure_type": (_TEXT, "The operation shown."),
    "specialty": (_TEXT, "The surgical specialty."),
    "subject": (_TEXT, "The organ or region."),
    "duration": (_NUMBER, "Length of the video in seconds."),
    "group_number": (_INTEGER, "Videos with one number (one patient, or copies) share a split."),
    "rows": (_INTEGER, "Kept rows from this video."),
}


@dataclass(frozen=True)
class Config:
    name: str
    summary: str
    columns: tuple[str, ...]
    has_removed_text: bool = False
    extra_columns: tuple[str, ...] = ()
    """The user's own, from videos.csv."""

    @property
    def features(self) -> Features:
        return Features({name: COLUMNS[name][0] for name in self.columns} | dict.fromkeys(self.extra_columns, _TEXT))


_SPAN = ("video", "t_start", "t_end")
_WINDOW = ("id", *_SPAN, "narration", "text_source", "speech_share", "procedure_type", "frame_times")
_ABOUT = ("title", "procedure_type", "specialty", "subject")
_TEXTS = ("caption", "narration", "caption_source", "caption_flag", "text_source")
_CLIP = (
    "id",
    "video",
    "youtube_id",
    "level",
    "t_start",
    "t_end",
    *_TEXTS,
    "parent_id",
    "is_surgical",
    "is_descriptive",
    *_ABOUT,
)
FRAMES = Config("frames", "Frames of the kept clips, by id", ("id", *_SPAN, "frame_times", "images"))
CLIPS = Config("clips", "The kept rows as video, by id", ("id", *_SPAN, "clip"))
SENTENCES = Config(
    "sentences",
    "The timed transcript, each sentence once",
    (*_SPAN, "narration", "text_source", "filter_reason"),
    has_removed_text=True,
)


def windows_configs(extra_columns: Iterable[str] = ()) -> list[Config]:
    about = ("video", *_ABOUT, "duration", "group_number", "rows")
    return [
        Config("windows", "Frames and narration as chat records", (*_WINDOW, "images", "prompt", "completion")),
        Config("videos", "One row per video", about, extra_columns=_renamed(extra_columns)),
        SENTENCES,
        Config("unfiltered", "Every window, without images", (*_WINDOW, "filter_reason"), has_removed_text=True),
    ]


def hierarchy_configs(extra_columns: Iterable[str] = ()) -> list[Config]:
    about = ("video", "youtube_id", *_ABOUT, "model_labelled", "duration", "group_number", "rows")
    scores = ("surgical_score", "descriptive_score", "filter_reason")
    return [
        Config("fine", "Kept clips of one task", _CLIP),
        Config("mid", "Kept clips of one step", _CLIP),
        Config("coarse", "Kept clips of one phase", _CLIP),
        Config("mixed", "Kept clips of all levels", _CLIP),
        Config("unfiltered", "Every clip, kept or not", (*_CLIP, *scores), has_removed_text=True),
        Config("videos", "One row per video", about, extra_columns=_renamed(extra_columns)),
        SENTENCES,
    ]


def extra_column_name(name: str) -> str:
    """A column of the user's must not take the place of one of ours."""
    return f"sheet_{name}" if name in COLUMNS else name


def _renamed(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(extra_column_name, names))
