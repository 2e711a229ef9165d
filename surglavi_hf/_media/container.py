"""Opening a video file, and the clock that its sound and picture share."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer

from surglavi_hf import _pulse
from surglavi_hf._errors import SurgLaViError

# FFmpeg goes by content, not by suffix. Playlist formats would make it open other files or URLs.
_DEMUXERS = "mov,matroska,avi,mpeg,mpegts,mpegvideo,asf,flv,mxf"
# Audio codecs start with up to this much padding, which is no part of the recording.
_CODEC_PADDING = Fraction(50, 1000)
# In broadcast formats a leap of the timestamps is a join between recordings, and players close it.
_LEAP_BACK, _LEAP_AHEAD = Fraction(1, 2), 10


@contextmanager
def open_video(path: Path, gpu: int | None = None) -> Iterator[InputContainer]:
    try:
        if path.stat().st_size == 0:
            raise SurgLaViError(f"{path.name} is empty (0 bytes).")
        hardware = None if gpu is None else HWAccel("cuda", str(gpu))
        container = av.open(str(path.resolve()), container_options={"format_whitelist": _DEMUXERS}, hwaccel=hardware)
    except OSError as error:
        raise SurgLaViError(f"{path.name} cannot be opened: {error.strerror}.") from error
    except av.FFmpegError as error:
        raise SurgLaViError(f"{path.name} is not a video, or is damaged beyond reading ({error.strerror}).") from error
    with container:
        yield container


def picture_stream(container: InputContainer) -> av.VideoStream:
    """The largest picture stream. Cover art does not count."""
    name = Path(container.name).name
    streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
    if not streams:
        raise SurgLaViError(f"{name} holds no picture, so it is not a video.")
    decodable = [stream for stream in streams if stream.codec_context is not None]
    if not decodable:
        raise SurgLaViError(f"{name} uses a video codec that FFmpeg cannot decode.")
    return max(decodable, key=lambda stream: stream.codec_context.width * stream.codec_context.height)


def sound_stream(container: InputContainer) -> av.AudioStream | None:
    """The track that a player would choose."""
    streams = [stream for stream in container.streams.audio if stream.codec_context is not None]
    return max(streams, key=lambda stream: bool(stream.disposition & av.stream.Disposition.default), default=None)


def clock_origin(container: InputContainer, first_picture: Fraction) -> Fraction:
    """The timestamp, in seconds, that a player shows as 0:00."""
    sound = sound_stream(container)
    if sound is None or sound.start_time is None or sound.time_base is None:
        return first_picture
    first_sound = sound.start_time * Fraction(sound.time_base)
    return first_sound if first_picture - first_sound > _CODEC_PADDING else first_picture


def is_join(container: InputContainer, leap: Fraction) -> bool:
    """Whether timestamps that leap by this many seconds mark a join, and not a pause."""
    may_join = av.format.Flags(container.format.flags) & av.format.Flags.ts_discont
    return bool(may_join) and not -_LEAP_BACK <= leap <= _LEAP_AHEAD


def packets(container: InputContainer, stream: av.stream.Stream) -> Iterator["av.Packet[av.stream.Stream]"]:
    """The stream's packets, as far as the file can be read."""
    try:
        for packet in container.demux(stream):
            _pulse.beat()
            if packet.size:
                yield packet
    except (av.InvalidDataError, av.EOFError):
        return
