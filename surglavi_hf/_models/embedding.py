"""Sentence embeddings, on ONNX Runtime so that they need no torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from surglavi_hf import _pulse
from surglavi_hf._models.downloads import model_folder

MODEL = "Xenova/all-MiniLM-L6-v2"  # not a setting: the segmenter's weights are fitted to it
_MOST_TOKENS = 128

Vectors = NDArray[np.float32]


class Embedder(Protocol):
    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit vector for each text."""


def download_embedder() -> Path:
    return model_folder(MODEL, ["onnx/model.onnx", "tokenizer.json"])


class MiniLM:
    def __init__(self, threads: int = 0) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        folder = download_embedder()
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self._session = onnxruntime.InferenceSession(folder / "onnx/model.onnx", options, ["CPUExecutionProvider"])

    def embed(self, texts: Sequence[str]) -> Vectors:
        # One at a time: on a CPU that is as quick as padded batches, and no text's result depends on another.
        vectors = np.zeros((len(texts), 384), np.float32)
        for index, text in enumerate(texts):
            ids = np.array([self._tokenizer.encode(text).ids], np.int64)
            feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            mean = self._session.run(None, feed)[0][0].mean(0)
            vectors[index] = mean / np.linalg.norm(mean)
            _pulse.beat()
        return vectors
