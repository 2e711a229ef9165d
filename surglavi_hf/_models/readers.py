"""The privacy screen's models: one finds people's names in text, and one reads text in pictures."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from PIL import Image

from surglavi_hf import _pulse
from surglavi_hf._errors import require_extra
from surglavi_hf._models.downloads import TRANSFORMERS_FILES, model_folder
from surglavi_hf._records import Box

NAME_MODEL = "dslim/bert-base-NER"
_LONGEST_SIDE = 1280  # pixels; an overlay on a 4K picture is as large in proportion


class NameFinder(Protocol):
    def find(self, text: str) -> list[tuple[int, int]]:
        """Where people are named."""


class TextReader(Protocol):
    def read(self, image: Image.Image) -> Sequence[tuple[str, Box]]:
        """The lines of text in the picture."""


def download_name_model() -> Path:
    require_extra("screen", "The privacy screen", "torch", "transformers", "rapidocr")
    return model_folder(NAME_MODEL, TRANSFORMERS_FILES)


class BertNames:
    def __init__(self) -> None:
        folder = download_name_model()
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._tagger = transformers.pipeline(
            "token-classification", str(folder), aggregation_strategy="first", stride=64
        )

    def find(self, text: str) -> list[tuple[int, int]]:
        _pulse.beat()
        return [(found["start"], found["end"]) for found in self._tagger(text) if found["entity_group"] == "PER"]


class Ocr:
    """RapidOCR, whose package holds its models."""

    def __init__(self, threads: int = -1) -> None:
        from rapidocr import RapidOCR

        self._engine = RapidOCR(
            params={
                "Global.log_level": "critical",
                "Global.use_cls": False,
                "Det.limit_type": "max",
                "EngineConfig.onnxruntime.intra_op_num_threads": threads,
            }
        )

    def read(self, image: Image.Image) -> list[tuple[str, Box]]:
        _pulse.beat()
        image = image.copy()
        image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        result: Any = self._engine(image)  # of one kind or another, by how far it got
        if getattr(result, "txts", None) is None:
            return []
        corners = np.asarray(result.boxes) / image.size
        return [
            (text, (*box.min(0).tolist(), *box.max(0).tolist())) for text, box in zip(result.txts, corners, strict=True)
        ]
