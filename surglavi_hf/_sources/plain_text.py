"""Text files as people save them."""

import re
import unicodedata
from pathlib import Path

from charset_normalizer import from_bytes

from surglavi_hf._errors import SurgLaViError

MAX_BYTES = 100_000_000  # a day of word-timed JSON is about 30 MB
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\xad\u200b\u200e\u200f\u2060\ufeff\ud800-\udfff]")


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SurgLaViError(f"{path.name} is larger than {MAX_BYTES // 10**6} MB, which is the limit for text.")
        return path.read_bytes()
    except OSError as error:
        raise SurgLaViError(f"{path.name} cannot be read: {error.strerror}.") from error


def read_text(path: Path) -> str:
    """The file's text, with every line ending as a newline."""
    match = from_bytes(read_bytes(path), cp_isolation=_ENCODINGS, threshold=1.0).best()
    if match is None or "\0" in str(match):
        raise SurgLaViError(f"{path.name} is not readable as text. Save it again as UTF-8.")
    return re.sub(r"\r{1,2}\n|\r", "\n", str(match).lstrip("\ufeff"))


def tidy(text: str) -> str:
    """One line, with single spaces and composed accents."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())
