"""Finding faces with YuNet, as its makers publish it: in the package `yuface`, or else on the Hub."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

import numpy as np
from PIL import Image

from surglavi_hf import _pulse
from surglavi_hf._models.downloads import model_folder
from surglavi_hf._models.onnx_graph import Array
from surglavi_hf._records import Box

FACE_MODEL = "opencv/face_detection_yunet"
_FILE = "face_detection_yunet_2023mar.onnx"
_LEAST_SCORE = 0.3
_STEP = 32  # pixels; the network's coarsest stride
_Detector = Callable[[Array], tuple[Array, Array]]
"""From BGR pixels to scores, and boxes as left, top, width and height."""


class FaceFinder(Protocol):
    def find(self, image: Image.Image) -> Sequence[tuple[float, Box]]:
        """What may be a face, with a score from 0 to 1."""


def download_face_model() -> Path | None:
    """None where the package is installed. It has wheels only for some platforms."""
    return None if find_spec("yuface") else model_folder(FACE_MODEL, [_FILE]) / _FILE


class YuNet:
    """It finds faces of 10 to 300 pixels, in pictures of up to 960."""

    def __init__(self, file: Path | None = None) -> None:
        file = file or download_face_model()
        self._detect = _from_file(file) if file else _from_package()

    def find(self, image: Image.Image) -> list[tuple[float, Box]]:
        _pulse.beat()
        padding = [(0, -side % _STEP) for side in (image.height, image.width)]
        scores, boxes = self._detect(np.ascontiguousarray(np.pad(np.asarray(image)[..., ::-1], [*padding, (0, 0)])))
        corners = np.clip(np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]) / (image.size * 2), 0, 1)
        return [
            (float(score), (left, top, right, bottom))
            for score, (left, top, right, bottom) in zip(scores, corners.tolist(), strict=True)
            if right > left and bottom > top
        ]


def _from_file(file: Path) -> _Detector:
    import cv2

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # OpenCV 5 warns of its own defaults
    network = cv2.FaceDetectorYN.create(str(file), "", (_STEP, _STEP), _LEAST_SCORE)

    def detect(pixels: Array) -> tuple[Array, Array]:
        network.setInputSize((pixels.shape[1], pixels.shape[0]))
        _, found = network.detect(pixels)
        found = np.zeros((0, 15)) if found is None else found
        return found[:, -1], found[:, :4]

    return detect


def _from_package() -> _Detector:
    import yuface
    from threadpoolctl import ThreadpoolController

    pools = ThreadpoolController()

    def detect(pixels: Array) -> tuple[Array, Array]:
        # Its threads wait for each other in a busy loop. On a machine in use, that makes it twenty times slower.
        with pools.limit(limits=1, user_api="openmp"):
            percents, boxes, _ = yuface.detect(pixels, _LEAST_SCORE)
        return percents / 100, boxes.astype(np.int16)  # a face may start left of the picture

    return detect
