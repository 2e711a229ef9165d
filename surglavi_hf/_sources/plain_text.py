"""Text files as people save them."""

import io
import math
import re
import unicodedata
import zipfile
from collections.abc import Callable
from pathlib import Path

from charset_normalizer import from_bytes

from surglavi_hf._errors import SurgLaViError

MAX_BYTES = 100_000_000  # a day of word-timed JSON is about 30 MB
_MAX_UNPACKED_BYTES = 200_000_000
_UNICODE = ["ascii", "utf_8", "utf_16", "utf_32"]
_OTHERWISE = ["utf_16_le", "utf_16_be", "cp1252"]
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\xad\u200b\u200e\u200f\u2060\ufeff\ud800-\udfff]")
_NAME_THE_ENCODING = "name its encoding with --encoding, such as shift_jis, mac_roman or cp1254, or save it as UTF-8"

Warn = Callable[[str], object]
"""Takes a sentence for the user about a reading that was a guess."""


def unsaid(warning: str) -> None:
    """The `Warn` of a caller that has nobody to tell."""


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SurgLaViError(f"{path.name} is larger than {MAX_BYTES // 10**6} MB, which is the limit for text.")
        return path.read_bytes()
    except OSError as error:
        raise SurgLaViError(f"{path.name} cannot be read: {error.strerror}.") from error


def read_office_file(path: Path) -> io.BytesIO:
    """A Word or Excel file, which is a zip archive. Raises `BadZipFile` for anything else."""
    file = io.BytesIO(read_bytes(path))
    with zipfile.ZipFile(file) as archive:
        if sum(part.file_size for part in archive.infolist()) > _MAX_UNPACKED_BYTES:
            raise SurgLaViError(f"{path.name} unpacks to over {_MAX_UNPACKED_BYTES // 10**6} MB, which is the limit.")
    return file


def read_text(path: Path, encoding: str | None = None, warn: Warn = unsaid) -> str:
    """The file's text, with every line ending as a newline. `encoding` is for a file that is not Unicode."""
    allowed = _UNICODE + ([encoding] if encoding else _OTHERWISE)
    # However odd the text looks to the library, an encoding that the user named holds.
    match = from_bytes(read_bytes(path), cp_isolation=allowed, threshold=math.inf if encoding else 1.0).best()
    if match is None or "\0" in (text := str(match)):
        raise SurgLaViError(
            f"{path.name} is neither Unicode nor {encoding or 'Windows-1252'}. If it is text, {_NAME_THE_ENCODING}."
        )
    if match.encoding not in _UNICODE and not text.isascii():
        taken = match.encoding.replace("cp125", "Windows-125")
        warn(
            f"{path.name} is not UTF-8. Read as {taken}, it has {_accented(text)}. "
            f"If that is wrong, {_NAME_THE_ENCODING}."
        )
    return re.sub(r"\r{1,2}\n|\r", "\n", text.lstrip("\ufeff"))


def _accented(text: str) -> str:
    """A few words by which a reader can tell whether the encoding is right."""
    words = dict.fromkeys(word.strip(".:!?()")[:30] for word in re.split(r'[\s,;"]+', text) if not word.isascii())
    lettered = sorted(words, key=lambda word: not any(letter.isalpha() and not letter.isascii() for letter in word))
    return ", ".join(f'"{tidy(word)}"' for word in lettered[:3])


def tidy(text: str) -> str:
    """One line, with single spaces and composed accents."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())
