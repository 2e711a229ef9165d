"""The local text filter: does a clip's narration describe what is seen?"""

from collections.abc import Collection, Sequence
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from surglavi_hf._models.embedding import Embedder, Vectors
from surglavi_hf._stages.filters.non_visual import is_address, is_visual

_RIDGE = 1.0
_WORDING = 0.15  # what the word list's verdict adds to, or takes from, the classifier's score
_SHARPNESS = 6


class DescriptiveClassifier:
    """A linear classifier on sentence embeddings, fitted on the spot to the examples beside this file."""

    def __init__(self, embedder: Embedder) -> None:
        text = files(__package__).joinpath("descriptive_examples.txt").read_text(encoding="utf-8")
        descriptive, other = (section.strip().splitlines()[1:] for section in text.split("\n# ")[1:])
        vectors = embedder.embed([*descriptive, *other]).astype(float)
        labels = np.repeat([1.0, -1.0], [len(descriptive), len(other)])
        self._centre = vectors.mean(0)
        vectors -= self._centre
        self._weights = vectors.T @ np.linalg.solve(vectors @ vectors.T + _RIDGE * np.eye(len(labels)), labels)

    def score(self, texts: Sequence[str], vectors: Vectors, glossary: Collection[str] = ()) -> NDArray[np.float64]:
        """From 0 to 1 for each sentence."""
        wording = np.array([_WORDING if is_visual(text, glossary) else -_WORDING for text in texts])
        scores = 1 / (1 + np.exp(-_SHARPNESS * ((vectors - self._centre) @ self._weights + wording)))
        return np.where([is_address(text) for text in texts], 0, scores)


def clip_score(texts: Sequence[str], scores: Sequence[float]) -> float:
    """Longer sentences count for more."""
    return round(float(np.average(scores, weights=[len(text) for text in texts])), 3)
