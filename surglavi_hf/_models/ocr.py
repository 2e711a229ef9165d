"""Reading text in pictures."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from PIL import Image

from surglavi_hf import _pulse
from surglavi_hf._models.onnx_graph import onnx_has_gpu
from surglavi_hf._records import Box

_STEP = 32  # pixels; the detector stretches any other size to a multiple of this


class TextReader(Protocol):
    def read(self, image: Image.Image) -> Sequence[tuple[str, Box]]:
        """The lines of text in the picture."""


class Ocr:
    """RapidOCR, whose package holds its models. Its cost goes by the picture's area, and by the number of lines."""

    def __init__(self, threads: int = -1) -> None:
        from rapidocr import RapidOCR

        self._engine = RapidOCR(
            params={
                "Global.log_level": "critical",
                "Global.use_cls": False,
                "Global.width_height_ratio": -1,  # or a strip is padded to four times its area
                "Det.limit_type": "max",
                "Det.limit_side_len": 2000,
                "Rec.rec_batch_num": 1,  # a batch is padded to its longest line
                "EngineConfig.onnxruntime.intra_op_num_threads": threads,
                "EngineConfig.onnxruntime.use_cuda": onnx_has_gpu(),
            }
        )

    def read(self, image: Image.Image) -> list[tuple[str, Box]]:
        _pulse.beat()
        padding = [(0, -side % _STEP) for side in (image.height, image.width)]
        pixels = np.pad(np.asarray(image)[..., ::-1], [*padding, (0, 0)], "edge")  # an array is taken as BGR
        result: Any = self._engine(pixels)  # of one kind or another, by how far it got
        if getattr(result, "txts", None) is None:
            return []
        corners = np.clip(np.asarray(result.boxes) / image.size, 0, 1)
        return [
            (text, (*box.min(0).tolist(), *box.max(0).tolist())) for text, box in zip(result.txts, corners, strict=True)
        ]
