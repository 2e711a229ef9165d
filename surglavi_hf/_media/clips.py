"""Frames from anywhere in a video, again and again, as training wants them."""

import random
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import huggingface_hub
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from pydantic import TypeAdapter

from surglavi_hf._clock import clock_text
from surglavi_hf._errors import SurgLaViError
from surglavi_hf._files import atomic_file, file_signature, value_digest
from surglavi_hf._media.frames import read_frames
from surglavi_hf._media.picture import Resize, shorter_side
from surglavi_hf._media.timeline import Timeline, VideoInfo, read_timeline
from surglavi_hf._records import Span

_TIMELINE_VERSION = 1
_PLAIN_FIELDS = TypeAdapter(tuple[VideoInfo, Fraction, bool, bool])
_OVERRUN = 2000  # ms by which a clip may outlast its video: transcripts overshoot a little


def spread(span: Span, count: int, chance: random.Random | None = None) -> list[int]:
    """One time in each of `count` equal bins: its centre, or anywhere in it."""
    return [
        span.start + int(span.length * (index + (chance.random() if chance else 0.5)) / count) for index in range(count)
    ]


def within_video(path: Path, span: Span) -> Span:
    duration = timeline_of(path).info.duration
    if span.start >= duration or span.end > duration + _OVERRUN:
        raise SurgLaViError(
            f"{path.name} ends at {clock_text(duration)}, but a clip runs to {clock_text(span.end)}. "
            "Is the file incomplete, or another cut of the video?"
        )
    return Span(span.start, min(span.end, duration))


def read_images(path: Path, times: Sequence[int], size: Resize | None = None) -> list[Image.Image]:
    """The frames on screen at these milliseconds, in the order given."""
    found = dict(read_frames(path, times, timeline_of(path), size))
    if missing := [time for time in times if found[time] is None]:
        raise SurgLaViError(f"{path.name} has no readable frame at {missing[0] / 1000:g} s.")
    return [image for time in times if (image := found[time])]


def read_array(path: Path, times: Sequence[int], size: int | None, crop: bool = False) -> NDArray[np.uint8]:
    """(T, H, W, 3). With a size, frames are square: squeezed, or cut from the middle if `crop`."""
    if size is None:
        images = read_images(path, times)
    elif crop:
        images = [ImageOps.fit(image, (size, size)) for image in read_images(path, times, shorter_side(size, True))]
    else:
        images = read_images(path, times, lambda width, height: (size, size))
    return np.stack([np.asarray(image) for image in images])


def timeline_of(path: Path) -> Timeline:
    return _timeline(path, file_signature(path))


@lru_cache(maxsize=32)
def _timeline(path: Path, signature: object) -> Timeline:
    """Kept on disk too: making one reads the whole file, and shuffled training returns to a video only rarely."""
    name = f"{value_digest(_TIMELINE_VERSION, signature)[:32]}.npz"
    with (
        suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile),
        np.load(timeline_folder() / name) as saved,
    ):
        info, time_base, stamped, seekable = _PLAIN_FIELDS.validate_json(saved["plain"].tobytes())
        arrays = {key: saved[key] for key in saved.files if key != "plain"}
        return Timeline(info, time_base, stamped=stamped, seekable=seekable, **arrays)
    timeline = read_timeline(path)
    plain = _PLAIN_FIELDS.dump_json((timeline.info, timeline.time_base, timeline.stamped, timeline.seekable))
    arrays = {f.name: value for f in fields(timeline) if isinstance(value := getattr(timeline, f.name), np.ndarray)}
    with suppress(OSError), atomic_file(timeline_folder() / name) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, plain=np.frombuffer(plain, np.uint8), **arrays)
    return timeline


def timeline_folder() -> Path:
    return huggingface_hub.cached_assets_path("surglavi-hf", "timelines")
