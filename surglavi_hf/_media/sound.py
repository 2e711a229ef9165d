"""A video's sound as speech models want it, on the same clock as its frames."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._media.container import is_join, open_video, packets, sound_stream
from surglavi_hf._media.timeline import VideoInfo

SAMPLE_RATE = 16_000
_TOLERANCE = SAMPLE_RATE // 25  # timestamps are rounded, so only a larger difference is a real gap or overlap

Samples = NDArray[np.float32]


def read_sound(path: Path, info: VideoInfo) -> Iterator[Samples]:
    """Yield consecutive pieces of mono sound from 0:00 to the end of the picture. Gaps become silence."""
    with open_video(path) as container:
        stream = sound_stream(container)
        if stream is None:
            raise SurgLaViError(f"{path.name} has no audio track.")
        position, shift, end, heard = 0, 0, info.duration * SAMPLE_RATE // 1000, False
        for time, samples in _decode(container, stream):
            start = position if time is None else round((time - info.origin) * SAMPLE_RATE) + shift
            if heard and is_join(container, Fraction(start - position, SAMPLE_RATE)):
                shift += position - start
            elif not heard or abs(start - position) > _TOLERANCE:
                while position < min(start, end):
                    silence = np.zeros(min(start - position, SAMPLE_RATE), np.float32)
                    position += len(silence)
                    yield silence
                samples = samples[max(0, position - start) :]
            heard = True
            if position >= end:
                break
            position += len(samples)
            yield samples
        if not heard:
            raise SurgLaViError(f"{path.name} has an audio track, but none of it can be decoded.")


def _decode(container: InputContainer, stream: av.AudioStream) -> Iterator[tuple[Fraction | None, Samples]]:
    time_base = Fraction(stream.time_base or 1)
    resamplers: dict[tuple[str, str, int], av.AudioResampler] = {}  # joined recordings change format midway
    for packet in packets(container, stream):
        try:
            frames = stream.codec_context.decode(packet)
        except av.FFmpegError:
            continue
        for frame in frames:
            kind = frame.format.name, frame.layout.name, frame.sample_rate
            if kind not in resamplers:
                resamplers[kind] = av.AudioResampler("flt", "mono", SAMPLE_RATE)
            time = None if frame.pts is None else frame.pts * time_base
            frame.pts = None
            if pieces := [piece.to_ndarray()[0] for piece in resamplers[kind].resample(frame)]:
                yield time, np.concatenate(pieces, dtype=np.float32)
