"""Writing video: from pictures, or as a copy without the metadata."""

import io
from collections.abc import Iterable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import av
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from PIL import Image

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._files import atomic_file
from surglavi_hf._media.container import open_video, picture_stream, sound_stream
from surglavi_hf._media.frames import play
from surglavi_hf._media.picture import masked, shorter_side
from surglavi_hf._media.timeline import Timeline
from surglavi_hf._records import Box, Span

_MILLISECOND = Fraction(1, 1000)
_NO_SIGNATURE = {"fflags": "+bitexact"}  # no encoder name, random id or date in the container
_BT709 = 1
_MUXERS = {".mkv": "matroska", ".ts": "mpegts", ".mpg": "vob", ".wmv": "asf"}

Pictures = Iterable[tuple[int, Image.Image]]
"""Each with the millisecond from which it shows. Their sides are even."""


def write_video(path: Path, pictures: Pictures, duration: int, quick_seeking: bool = False) -> int:
    with atomic_file(path) as partial, partial.open("wb") as file:
        return encode_video(file, pictures, duration, quick_seeking)


def encode_video(file: BinaryIO, pictures: Pictures, duration: int, quick_seeking: bool = False) -> int:
    """H.264 in MP4, without sound. Returns the number of frames."""
    options = {"preset": "veryfast", "crf": "20", "g": "50", "bf": "0"}
    options |= {"g": "8", "tune": "fastdecode"} if quick_seeking else {}
    count, latest, reformatter = 0, -1, VideoReformatter()
    with av.open(file, "w", format="mp4", container_options=_NO_SIGNATURE) as container:
        stream = container.add_stream("libx264", options=options, time_base=_MILLISECOND)
        context = stream.codec_context
        context.thread_count = 1  # so that every machine writes the same bytes
        context.time_base, context.colorspace, context.color_range = _MILLISECOND, _BT709, ColorRange.MPEG

        def mux(frame: av.VideoFrame | None) -> None:
            for packet in stream.encode(frame):
                packet.duration = max(1, duration - latest) if frame is None and packet.pts == latest else 0
                container.mux(packet)

        for time, picture in pictures:
            if time <= latest:
                continue
            if not count:
                context.width, context.height = picture.size
            frame = reformatter.reformat(
                av.VideoFrame.from_image(picture),
                context.width,
                context.height,
                "yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
                threads=1,
            )
            frame.pts, frame.time_base = time if count else 0, _MILLISECOND
            count, latest = count + 1, frame.pts
            mux(frame)
        if count:
            mux(None)
    return count


def cut_clip(path: Path, timeline: Timeline, span: Span, size: int, masks: Sequence[Box]) -> bytes:
    """The span as MP4, from its very first frame. Empty if none of its frames is readable."""
    file = io.BytesIO()
    frames = play(path, timeline, span, shorter_side(size))
    count = encode_video(file, ((time - span.start, masked(image, masks)) for time, image in frames), span.length)
    return file.getvalue() if count else b""


def copy_without_metadata(source: Path, target: Path, suffix: str) -> None:
    """The picture and one sound track, bit for bit, in the format that `suffix` names.

    Tags, chapters, cover art, subtitles and data tracks such as GPS stay behind.
    """
    muxer = _MUXERS.get(suffix, suffix.lstrip("."))
    try:
        with open_video(source) as old, av.open(str(target), "w", muxer, container_options=_NO_SIGNATURE) as new:
            streams = [stream for stream in (picture_stream(old), sound_stream(old)) if stream is not None]
            copies = {stream.index: new.add_stream_from_template(stream, opaque=True) for stream in streams}
            for packet in old.demux(streams):
                if packet.size:
                    packet.stream = copies[packet.stream.index]
                    new.mux(packet)
    except (av.FFmpegError, ValueError) as error:
        raise SurgLaViError(f"{source.name} cannot be copied without its metadata: {error}") from error
