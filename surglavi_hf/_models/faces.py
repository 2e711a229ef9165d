"""Finding faces with YuNet, as its makers publish it: in the package `yuface`, or else on the Hub."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

import numpy as np
from PIL import Image

from surglavi_hf import _pulse
from surglavi_hf._models.downloads import model_folder
from surglavi_hf._records import Box

FACE_MODEL = "opencv/face_detection_yunet"
_FILE = "face_detection_yunet_2023mar.onnx"
_LEAST_SCORE = 0.3
_STEP = 32  # pixels; the network's coarsest stride


class FaceFinder(Protocol):
    def find(self, image: Image.Image) -> Sequence[tuple[float, Box]]:
        """What may be a face, with a score from 0 to 1."""


def download_face_model() -> Path | None:
    """None where the package is installed. It has wheels only for some platforms."""
    return None if find_spec("yuface") else model_folder(FACE_MODEL, [_FILE]) / _FILE


class YuNet:
    """It finds faces of 10 to 300 pixels, in pictures of up to 960."""

    def __init__(self, file: Path | None = None) -> None:
        import cv2

        file = file or download_face_model()
        self._network = cv2.FaceDetectorYN.create(str(file), "", (_STEP, _STEP), _LEAST_SCORE) if file else None

    def find(self, image: Image.Image) -> list[tuple[float, Box]]:
        _pulse.beat()
        padding = [(0, -side % _STEP) for side in (image.height, image.width)]
        pixels = np.ascontiguousarray(np.pad(np.asarray(image)[..., ::-1], [*padding, (0, 0)]))
        if self._network is None:
            import yuface

            percents, boxes, _ = yuface.detect(pixels, _LEAST_SCORE)
            scores, boxes = percents / 100, boxes.astype(np.int16)  # a face may start left of the picture
        else:
            self._network.setInputSize((pixels.shape[1], pixels.shape[0]))
            _, found = self._network.detect(pixels)
            found = np.zeros((0, 15)) if found is None else found
            scores, boxes = found[:, -1], found[:, :4]
        corners = np.clip(np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]) / (image.size * 2), 0, 1)
        return [
            (float(score), (left, top, right, bottom))
            for score, (left, top, right, bottom) in zip(scores, corners.tolist(), strict=True)
            if right > left and bottom > top
        ]
