"""The transcript formats, by suffix."""

from collections.abc import Callable
from pathlib import Path

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._records import Cue
from surglavi_hf._sources.plain_text import tidy
from surglavi_hf._sources.transcripts.documents import read_markdown, read_plain_document, read_word_document
from surglavi_hf._sources.transcripts.subtitles import read_subtitles
from surglavi_hf._sources.transcripts.timed_tables import read_segment_json, read_segment_table

MAX_WORDS = 300_000  # over 30 hours of steady speech

_TIMED: dict[str, Callable[[Path], list[Cue]]] = {
    ".srt": read_subtitles,
    ".vtt": read_subtitles,
    ".json": read_segment_json,
    ".tsv": read_segment_table,
    ".csv": read_segment_table,
}
_UNTIMED: dict[str, Callable[[Path], list[str]]] = {
    ".docx": read_word_document,
    ".md": read_markdown,
    ".txt": read_plain_document,
}
SUFFIXES = [*_TIMED, *_UNTIMED]
"""In order of preference, for a video that has several transcripts."""


def is_timed(path: Path) -> bool:
    return path.suffix.lower() in _TIMED


def read_cues(path: Path) -> list[Cue]:
    cues = [Cue(cue.span, text) for cue in _TIMED[path.suffix.lower()](path) if (text := tidy(cue.text))]
    _check_length(path, [cue.text for cue in cues])
    return sorted(cues, key=lambda cue: cue.span.start)


def read_passages(path: Path) -> list[str]:
    passages = _UNTIMED[path.suffix.lower()](path)
    _check_length(path, passages)
    return passages


def _check_length(path: Path, texts: list[str]) -> None:
    if sum(text.count(" ") + 1 for text in texts) > MAX_WORDS:
        raise SurgLaViError(f"{path.name} has more than {MAX_WORDS:,} words, which is the limit for one video.")
