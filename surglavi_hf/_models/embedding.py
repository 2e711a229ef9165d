"""Sentence embeddings that need no torch: one model for English, and one for other languages."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from surglavi_hf import _pulse
from surglavi_hf._models.downloads import model_folder

if TYPE_CHECKING:
    from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"  # not a setting: the segmenter's weights are fitted to it
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MOST_TOKENS = 128

Vectors = NDArray[np.float32]


class Embedder(Protocol):
    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit vector for each text."""


def download_embedder() -> Path:
    return model_folder(MODEL, ["onnx/model.onnx", "tokenizer.json"])


def download_multilingual_embedder() -> Path:
    return model_folder(MULTILINGUAL_MODEL, ["model.safetensors", "tokenizer.json"])


class MiniLM:
    def __init__(self, threads: int = 0) -> None:
        import onnxruntime

        folder = download_embedder()
        self._tokenizer = _tokenizer(folder)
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


class MultilingualMiniLM:
    """Fifty languages in one space. The model is a small BERT, run in NumPy from its published weights."""

    _LAYERS = _HEADS = 12
    _BATCH = 16

    def __init__(self) -> None:
        from safetensors.numpy import load_file

        folder = download_multilingual_embedder()
        self._tokenizer = _tokenizer(folder)
        self._weights = load_file(folder / "model.safetensors")

    def embed(self, texts: Sequence[str]) -> Vectors:
        vectors = np.zeros((len(texts), 384), np.float32)
        for start in range(0, len(texts), self._BATCH):
            vectors[start : start + self._BATCH] = self._means(texts[start : start + self._BATCH])
            _pulse.beat()
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def _means(self, texts: Sequence[str]) -> list[Vectors]:
        """The tokens of all texts stand in one matrix, without padding, and part only for attention."""
        ids = [self._tokenizer.encode(text).ids for text in texts]
        ends = np.cumsum([len(own) for own in ids])[:-1]
        words, places, kinds = (
            self._weights[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
        )
        states = np.concatenate([words[own] + places[: len(own)] + kinds[0] for own in ids])
        states = self._normalised(states, "embeddings")
        for layer in range(self._LAYERS):
            states = self._layer(states, ends, f"encoder.layer.{layer}")
        return [own.mean(0) for own in np.split(states, ends)]

    def _attend(self, *parts: Vectors) -> Vectors:
        query, key, value = (part.reshape(len(part), self._HEADS, -1).swapaxes(0, 1) for part in parts)
        scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
        attention = np.exp(scores - scores.max(-1, keepdims=True))
        return (attention / attention.sum(-1, keepdims=True) @ value).swapaxes(0, 1).reshape(parts[0].shape)

    def _layer(self, states: Vectors, ends: NDArray[np.int64], name: str) -> Vectors:
        parts = (self._linear(states, f"{name}.attention.self.{part}") for part in ("query", "key", "value"))
        attended = np.concatenate(list(map(self._attend, *(np.split(part, ends) for part in parts))))
        states = states + self._linear(attended, f"{name}.attention.output.dense")
        states = self._normalised(states, f"{name}.attention.output")
        inner = self._linear(states, f"{name}.intermediate.dense")
        inner *= 0.5 + 0.5 * np.tanh(0.7978846 * inner * (1 + 0.044715 * inner * inner))  # GELU
        return self._normalised(states + self._linear(inner, f"{name}.output.dense"), f"{name}.output")

    def _linear(self, states: Vectors, name: str) -> Vectors:
        return states @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normalised(self, states: Vectors, name: str) -> Vectors:
        standard = (states - states.mean(-1, keepdims=True)) / np.sqrt(states.var(-1, keepdims=True) + 1e-12)
        return standard * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


def _tokenizer(folder: Path) -> "Tokenizer":
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MOST_TOKENS)
    return tokenizer
