"""corrected.json: the text before reviewers corrected it, so that the page can take a correction back."""

from pathlib import Path

from pydantic import BaseModel

from surglavi_hf._files import read_versioned, write_text
from surglavi_hf._records import Span
from surglavi_hf._settings import parse_settings

ORIGINALS = "corrected.json"
_FORMAT_VERSION = 1


class SentenceOriginal(BaseModel):
    span: Span
    before: str
    after: str
    """Empty if the sentence was deleted."""


class VideoOriginals(BaseModel):
    sentences: list[SentenceOriginal] = []
    captions: dict[str, dict[str, str]] = {}
    """By row, for text that is not made of sentences: from each text as released to what it was."""


class Originals(BaseModel):
    format_version: int = _FORMAT_VERSION
    videos: dict[str, VideoOriginals] = {}
    """By footage."""


def save_originals(folder: Path, originals: Originals) -> None:
    if originals.videos or (folder / ORIGINALS).exists():
        write_text(folder / ORIGINALS, originals.model_dump_json())


def read_originals(folder: Path) -> Originals:
    path = folder / ORIGINALS
    return parse_settings(Originals, read_versioned(path, _FORMAT_VERSION), str(path)) if path.exists() else Originals()
