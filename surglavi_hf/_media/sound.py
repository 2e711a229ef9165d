"""A video's sound as speech models want it, on the same clock as its frames."""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._media.container import is_join, open_video, packets, sound_stream
from surglavi_hf._media.timeline import VideoInfo
from surglavi_hf._parts import parts_of

SAMPLE_RATE = 16_000
_TOLERANCE = SAMPLE_RATE // 25  # timestamps are rounded, so only a larger difference is a real gap or overlap
_MEMORY = SAMPLE_RATE // 2  # samples over which two channels are compared
_OPPOSED = -0.5  # correlation, below which their sum has lost over half of the sound
_AUDIBLE = 1e-6  # mean square: 60 dB below full scale

Samples = NDArray[np.float32]


def read_sound(path: Path, info: VideoInfo, track: int | None = None) -> Iterator[Samples]:
    """Yield consecutive pieces of mono sound from 0:00 to the end of the picture. Gaps become silence.

    `track` counts from 1. By default it is the one that a player would choose.
    """
    if not info.parts:
        yield from _read_file(path, info, track)
        return
    position = 0
    for part, own, span in zip(parts_of(path), info.parts, info.part_spans, strict=True):
        # Read from where the sound so far ends: a cut may have left the rest of it at the start of this file.
        early = span.start - position * 1000 // SAMPLE_RATE
        reach = replace(own, origin=own.origin - Fraction(early, 1000), duration=own.duration + early)
        for samples in _read_file(part, reach, track) if own.has_sound else ():
            samples = samples[: span.end * SAMPLE_RATE // 1000 - position]
            position += len(samples)
            yield samples
    yield from _silence(info.duration * SAMPLE_RATE // 1000 - position)


def channels_cancel(path: Path, track: int | None = None) -> bool:
    """Whether, for a second or more, one channel is the other upside down, as a miswired lead makes it."""
    mixer = Mixer()
    for part in parts_of(path):
        with open_video(part) as container:
            stream = sound_stream(container, track)
            if stream is None or stream.codec_context.layout.nb_channels == 1:
                continue
            if any(mixer.opposed_samples >= SAMPLE_RATE for _ in decode_sound(container, stream, mixer)):
                return True
    return False


def _read_file(path: Path, info: VideoInfo, track: int | None) -> Iterator[Samples]:
    with open_video(path) as container:
        stream = sound_stream(container, track)
        if stream is None:
            raise SurgLaViError(f"{path.name} has no audio track.")
        position, shift, end, heard = 0, 0, info.duration * SAMPLE_RATE // 1000, False
        for time, samples in decode_sound(container, stream, Mixer()):
            start = position if time is None else round((time - info.origin) * SAMPLE_RATE) + shift
            if heard and is_join(container, Fraction(start - position, SAMPLE_RATE)):
                shift += position - start
            elif not heard or abs(start - position) > _TOLERANCE:
                yield from _silence(min(start, end) - position)
                position = max(position, min(start, end))
                samples = samples[max(0, position - start) :]
            heard = True
            if position >= end:
                break
            position += len(samples)
            yield samples
        if not heard:
            raise SurgLaViError(f"{path.name} has an audio track, but none of it can be decoded.")


def _silence(count: int) -> Iterator[Samples]:
    for done in range(0, count, SAMPLE_RATE):
        yield np.zeros(min(count - done, SAMPLE_RATE), np.float32)


class Mixer:
    """Makes one channel at the speech rate. While left and right are opposed, it takes their difference."""

    def __init__(self) -> None:
        self.opposed_samples = 0
        self._resamplers: dict[tuple[str, str, int], av.AudioResampler] = {}  # joined recordings change format midway
        self._product = self._power = 0.0

    def mix(self, frame: av.AudioFrame) -> list[Samples]:
        kind = frame.format.name, frame.layout.name, frame.sample_rate
        if kind not in self._resamplers:
            layout = "mono" if frame.layout.nb_channels == 1 else "stereo"
            self._resamplers[kind] = av.AudioResampler("fltp", layout, SAMPLE_RATE)
        frame.pts = None
        return [
            self._one_channel(np.asarray(p.to_ndarray(), np.float32)) for p in self._resamplers[kind].resample(frame)
        ]

    def _one_channel(self, channels: Samples) -> Samples:
        if len(channels) == 1:
            return channels[0]
        left, right = channels
        power, kept = float(np.vdot(channels, channels)) / 2, math.exp(-len(left) / _MEMORY)
        if math.isfinite(power):
            self._product = kept * self._product + float(left @ right)
            self._power = kept * self._power + power
        opposed = self._product < _OPPOSED * self._power
        if opposed and power > _AUDIBLE * len(left):
            self.opposed_samples += len(left)
        return (left - right if opposed else left + right) * np.float32(math.sqrt(0.5))


def decode_sound(
    container: InputContainer, stream: av.AudioStream, mixer: Mixer
) -> Iterator[tuple[Fraction | None, Samples]]:
    """From where the container stands: pieces of sound, each with its timestamp in seconds."""
    time_base = Fraction(stream.time_base or 1)
    for packet in packets(container, stream):
        try:
            frames = stream.codec_context.decode(packet)
        except av.FFmpegError:
            continue
        for frame in frames:
            time = None if frame.pts is None else frame.pts * time_base
            if pieces := mixer.mix(frame):
                yield time, np.concatenate(pieces)
