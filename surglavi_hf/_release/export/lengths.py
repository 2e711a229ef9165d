"""A limit on tokens that cuts no record. One that cuts into the frames stops training, or leaves nothing to learn."""

import io
import math

from PIL import Image

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._records import Segment
from surglavi_hf._release.export.records import texts_of

_PATCH = 28  # pixels along the side of one of Qwen2.5-VL's image tokens
MAX_PIXELS = 576 * _PATCH**2
_MIN_PIXELS = 16 * _PATCH**2  # the most that a trainer enlarges to
_TEMPLATE = 128  # role names, and the system turn that is put in where there is none


def image_tokens(width: int, height: int) -> int:
    """At most. Trainers scale and round in different orders, so each side is rounded up."""
    scale = math.sqrt(min(max(width * height, _MIN_PIXELS), MAX_PIXELS) / (width * height))
    return math.ceil(width * scale / _PATCH) * math.ceil(height * scale / _PATCH)


def most_tokens(sample: Segment) -> int:
    """No token is shorter than a byte, so this needs no tokenizer. A frame has a start and an end mark, and a break."""
    text = len("".join(texts_of(sample)).encode())
    try:
        sizes = [Image.open(io.BytesIO(frame), formats=["JPEG"]).size for frame in sample.media]
    except (OSError, Image.DecompressionBombError) as error:
        where = f"{sample.video} at {sample.t_start} s"
        raise SurgLaViError(f"The release is damaged: a frame of {where} is not a readable JPEG.") from error
    return _TEMPLATE + text + sum(image_tokens(*size) + 3 for size in sizes)


def length_limit(longest: int) -> int:
    return 256 * math.ceil(longest / 256)
