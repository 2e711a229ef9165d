"""The video inside a DICOM file, as a file of its own. Only the pixels and their pace leave this module."""

import io
import struct
import warnings
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from surglavi_hf._errors import SurgLaViError

_PREAMBLE, _MAGIC = 128, b"DICM"
_PIXEL_DATA_HEADER, _ITEM_HEADER = 12, 8  # bytes
_PIXEL_DATA = struct.pack("<HH", 0x7FE0, 0x0010)


@dataclass(frozen=True)
class Embedded:
    """What FFmpeg needs to open it."""

    file: io.RawIOBase
    format: str | None
    options: dict[str, str]


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(_PREAMBLE + len(_MAGIC))[_PREAMBLE:] == _MAGIC


def is_still(path: Path) -> bool:
    """Whether this DICOM file is a photograph, a scan or a report. A damaged one may be a video."""
    try:
        with path.open("rb") as file:
            header = _read_header(path, file)
    except SurgLaViError:
        return False
    return not _is_mpeg(header) and not _is_cine(header)


@contextmanager
def open_embedded(path: Path) -> Iterator[Embedded]:
    """An MPEG stream is passed on as it is. Separate frames, as ultrasound and X-ray store them, become raw video."""
    with path.open("rb") as file:
        header = _read_header(path, file)
        rate = _frame_rate(header)
        options = {"framerate": str(rate)} if rate else {}
        if _is_mpeg(header):
            yield Embedded(_mpeg_stream(path, file), None, options)
        elif _is_cine(header):
            options |= {"pixel_format": "rgb24", "video_size": f"{header.Columns}x{header.Rows}"}
            yield Embedded(_raw_frames(path, header), "rawvideo", options)
        else:
            raise SurgLaViError(f"{path.name} is a DICOM file without video: it holds stills, a scan or a report.")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """pydicom's warnings and errors quote the values of fields, so none of them is passed on."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:  # damage surfaces as any of a dozen kinds
        raise SurgLaViError(
            f"{path.name} is a damaged DICOM file, or is compressed in a way that is not read "
            f"({type(error).__name__}). Export it again as MPEG-2, H.264, HEVC or JPEG."
        ) from None


def _read_header(path: Path, file: BinaryIO) -> Any:
    """Leaves the file at its pixel data."""
    import pydicom

    with _reading(path):
        return pydicom.dcmread(file, stop_before_pixels=True)


def _is_mpeg(header: Any) -> bool:
    from pydicom.uid import MPEGTransferSyntaxes

    return header.file_meta.get("TransferSyntaxUID") in MPEGTransferSyntaxes


def _is_cine(header: Any) -> bool:
    return _number(header, "NumberOfFrames") > 1 and _frame_rate(header) is not None


def _frame_rate(header: Any) -> Fraction | None:
    if milliseconds := _number(header, "FrameTime") or _number(header, "FrameTimeVector"):
        rate = 1000 / milliseconds
    else:
        rate = _number(header, "CineRate") or _number(header, "RecommendedDisplayFrameRate")
    return Fraction(rate).limit_denominator(1001) if 0.01 < rate < 10_000 else None


def _number(header: Any, keyword: str) -> float:
    """0 for a field that is missing or odd. Of a list of intervals, whose first is 0 by rule, the mean."""
    try:
        with warnings.catch_warnings(action="ignore"):
            values = np.atleast_1d(np.array(header.get(keyword) or 0, float))
    except (ValueError, TypeError):
        return 0
    return float(values[1:].mean() if len(values) > 1 else values[0])


def _mpeg_stream(path: Path, file: BinaryIO) -> io.RawIOBase:
    from pydicom.encaps import parse_basic_offsets, parse_fragments

    with _reading(path):
        if not file.read(_PIXEL_DATA_HEADER).startswith(_PIXEL_DATA):
            raise EOFError
        parse_basic_offsets(file)
        _, items = parse_fragments(file)
    sizes, file_size = [], path.stat().st_size
    for item in items:
        file.seek(item + _ITEM_HEADER - 4)
        sizes.append(min(int.from_bytes(file.read(4), "little"), file_size - item - _ITEM_HEADER))

    def read(index: int, start: int, count: int) -> bytes:
        file.seek(items[index] + _ITEM_HEADER + start)
        return file.read(count)

    return _Pieces(path, sizes, read)


def _raw_frames(path: Path, header: Any) -> io.RawIOBase:
    from pydicom.pixels import apply_color_lut, pixel_array

    @lru_cache(maxsize=1)
    def frame(index: int) -> bytes:
        with _reading(path):
            pixels, bits = pixel_array(path, index=index), header.BitsStored
            if header.PhotometricInterpretation == "PALETTE COLOR":
                pixels = apply_color_lut(pixels, header)[..., :3]
                bits = 8 * pixels.itemsize
            levels = (pixels.clip(0) >> max(0, bits - 8)).astype(np.uint8)
            if header.PhotometricInterpretation == "MONOCHROME1":
                levels = 255 - levels
            return (levels if levels.ndim == 3 else np.dstack([levels] * 3)).tobytes()

    count = min(int(header.NumberOfFrames), path.stat().st_size)
    return _Pieces(path, [len(frame(0))] * count, lambda index, start, count: frame(index)[start : start + count])


class _Pieces(io.RawIOBase):
    """A read-only file that is made of pieces, each fetched when it is wanted."""

    def __init__(self, path: Path, sizes: list[int], read: Callable[[int, int, int], bytes]) -> None:
        self.name = str(path)
        self._starts, self._read, self._position = list(accumulate(sizes, initial=0)), read, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._starts[-1])[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._starts[-1]:
            return 0
        index = bisect_right(self._starts, self._position) - 1
        count = min(len(buffer), self._starts[index + 1] - self._position)
        data = self._read(index, self._position - self._starts[index], count)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
