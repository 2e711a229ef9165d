"""Writing pictures as a video."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
from PIL import Image

from surglavi_hf._files import atomic_file


def write_video(path: Path, pictures: Iterable[Image.Image], rate: int) -> None:
    """H.264 in MP4, at a constant rate and without sound. The pictures' sides must be even."""
    with atomic_file(path) as partial, av.open(str(partial), "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=rate, options={"preset": "veryfast", "g": str(2 * rate)})
        stream.codec_context.thread_count = 1  # so that every machine writes the same bytes
        for number, picture in enumerate(pictures):
            if not number:
                stream.width, stream.height = picture.size
            frame = av.VideoFrame.from_image(picture)
            frame.pts, frame.time_base = number, Fraction(1, rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
