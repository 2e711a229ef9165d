"""One point of an evaluation: what is learned, from which frames, and what it then says of the test videos."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surglavi_hf._surgclip.encoders import Encoder
from surglavi_hf._surgclip.evaluation.coop import fit_coop
from surglavi_hf._surgclip.evaluation.examples import Examples, decisions, scores_of, some_frames, some_videos
from surglavi_hf._surgclip.evaluation.mstcn import fit_mstcn
from surglavi_hf._surgclip.evaluation.probe import fit_probe
from surglavi_hf._surgclip.evaluation.prompts import Prompts
from surglavi_hf._surgclip.evaluation.settings import EvalSettings

_PROBE_WINDOW = 32
_COOP_SHOTS = 16
_EPOCHS = {"coop": 500, "mstcn": 100}


@dataclass(frozen=True)
class Point:
    name: str
    window: int
    video_percent: float | None = None
    shots: int | None = None
    depth: int | None = None
    epochs: int | None = None
    seeds: int | None = None


def points(settings: EvalSettings, encoder: Encoder) -> list[Point]:
    """Every combination. Shares of videos and numbers of shots are alternatives, and are not combined."""
    name = settings.protocol
    widths = settings.window or [_PROBE_WINDOW if name == "probe" else encoder.num_frames]
    if name == "zero-shot":
        return [Point(name, width) for width in dict.fromkeys(widths)]
    amounts: list[tuple[float | None, int | None]] = [(percent, None) for percent in settings.video_percent]
    amounts += [(None, shots) for shots in settings.shots]
    amounts = amounts or [(None, _COOP_SHOTS) if name == "coop" else (100.0, None)]
    depths: Sequence[int | None] = (settings.depth or [1]) if name == "probe" else [None]
    epochs = settings.epochs or _EPOCHS.get(name)
    combined = dict.fromkeys(product(widths, amounts, depths))
    return [Point(name, width, *amount, depth, epochs, settings.seeds) for width, amount, depth in combined]


def zero_shot(encoder: Encoder, prompts: Prompts, test: Sequence[Examples]) -> list[NDArray[Any]]:
    """Raw cosines. Several prompts for one class are averaged."""
    vectors = np.stack([encoder.embed_texts(sentences).mean(0) for sentences in prompts.values()])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return decisions([encoder.embeddings(video.features) @ vectors.T for video in test], test)


def learn(
    point: Point,
    seed: int,
    encoder: Encoder,
    prompts: Sequence[str],
    train: Sequence[Examples],
    validation: Sequence[Examples],
) -> tuple[Any, dict[str, Any]]:
    """A function from features to scores, and a record of how it came about. It is never shown a test video."""
    count = len(prompts)
    if point.shots:
        train = some_frames(train, point.shots, count, seed) or train
    else:
        train = some_videos(train, point.video_percent or 100, seed)
    network: Any
    if point.depth:
        network, chosen = fit_probe(train, validation, count, point.depth, seed, encoder.device)
    elif point.name == "coop":
        network, chosen = fit_coop(train, validation, encoder, prompts, point.epochs or 1, seed)
    else:
        network, chosen = fit_mstcn(train, validation, count, point.epochs or 1, seed, encoder.device)
    return network, {"seed": seed, "frames": {video.video: len(video.labels) for video in train}, **chosen}


def predict(network: Any, encoder: Encoder, test: Sequence[Examples]) -> list[NDArray[Any]]:
    return decisions(scores_of(network, test, encoder.device), test)
