"""The columns of every config, declared once: they give the Parquet schema and the card's table of fields."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from datasets import Features, Image, List, Value

_TEXT, _NUMBER, _INTEGER, _FLAG = Value("string"), Value("float64"), Value("int64"), Value("bool")
# A part must have no `image` key, not even a null one, or TRL stops counting it as a placeholder.
_TURNS = List({"role": _TEXT, "content": List({"type": _TEXT, "text": _TEXT})})

COLUMNS: dict[str, tuple[Any, str]] = {
    "id": (_TEXT, "Made from the row's content, so it stays the same in a rebuild."),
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


def extra_column_name(name: str) -> str:
    """A column of the user's must not take the place of one of ours."""
    return f"sheet_{name}" if name in COLUMNS else name


def _renamed(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(extra_column_name, names))
