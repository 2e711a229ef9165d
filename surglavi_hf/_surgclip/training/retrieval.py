"""Recall of clips by their captions, and of captions by their clips."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from surglavi_hf._surgclip.encoders import Vectors

_DEPTHS = (1, 5, 10)
_QUERIES_AT_ONCE = 512


def recall(videos: Vectors, texts: Vectors, caption_of: Sequence[int]) -> dict[str, float]:
    """`texts` has each distinct caption once, and `caption_of` says which belongs to each clip."""
    owners, captions = np.asarray(caption_of), np.arange(len(texts))
    ranks = {
        "text_to_video": _ranks(texts, captions, videos, owners),
        "video_to_text": _ranks(videos, owners, texts, captions),
    }
    return {f"{way}_recall_at_{k}": float((rank < k).mean()) for way, rank in ranks.items() for k in _DEPTHS}


def _ranks(queries: Vectors, wanted: NDArray[np.int64], items: Vectors, labels: NDArray[np.int64]) -> NDArray[np.int64]:
    """Wrong items ahead of the best right one. Ties and NaN count against it, so a collapsed model scores nothing."""
    ranks = []
    for start in range(0, len(queries), _QUERIES_AT_ONCE):
        rows = slice(start, start + _QUERIES_AT_ONCE)
        scores, right = queries[rows] @ items.T, wanted[rows, None] == labels
        best = np.where(right, scores, -np.inf).max(1, keepdims=True)
        ranks.append((~(scores < best) & ~right).sum(1))
    return np.concatenate(ranks)
