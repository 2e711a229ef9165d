"""A frame's hash, which survives re-encoding, resizing and a logo in the corner."""

from collections.abc import Iterable

import numpy as np
from PIL import Image

from surglavi_hf._media.timeline import VideoInfo

BITS = 128
_SIDE = 48
_MARGIN = 0.18  # of each side: logos, overlays and an endoscope's black rim lie there
_FLAT = 0.45  # share of neighbouring pixels that are equal, above which a frame is a slide or a drawing
_COSINES = np.cos(np.pi * np.arange(16)[:, None] * (np.arange(_SIDE) + 0.5) / _SIDE)
_LOWEST = sorted(range(1, 256), key=lambda at: (at // 16 + at % 16, at))[:BITS]

Prints = dict[int, str]
"""Hashes by millisecond."""


def print_times(info: VideoInfo) -> Iterable[int]:
    """Once a second. The default windows have their frames at the same times, so they cost nothing more."""
    return range(500, info.duration, 1000)


def frame_hash(image: Image.Image) -> str | None:
    """The signs of the lowest frequencies, in hex. None for slides and blank frames, which unrelated videos share."""
    width, height = image.size
    middle = (width * _MARGIN, height * _MARGIN, width * (1 - _MARGIN), height * (1 - _MARGIN))
    grey = np.asarray(image.resize((_SIDE, _SIDE), Image.Resampling.BOX, middle, 2).convert("L"), float)
    if np.mean([np.diff(grey) == 0, np.diff(grey.T) == 0]) > _FLAT:
        return None
    return np.packbits((_COSINES @ grey @ _COSINES.T).ravel()[_LOWEST] > 0).tobytes().hex()
