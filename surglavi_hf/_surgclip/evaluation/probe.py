"""A classifier on frozen features."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from surglavi_hf._surgclip.evaluation.examples import Examples, Standardise, as_tensors, quality, scores_of

_RATES = (1e-3, 1e-2, 1e-4)
_DECAYS = (1e-2, 1.0)
_BATCH = 256
_HIDDEN = 512
_PASSES, _FEWEST_STEPS = 10, 200


def fit_probe(
    train: Sequence[Examples], validation: Sequence[Examples], count: int, depth: int, seed: int, device: torch.device
) -> tuple[nn.Module, dict[str, Any]]:
    """The best of a small grid on the validation videos, or its first point if there are none."""
    features, labels = as_tensors(train, device)
    grid = list(product(_RATES, _DECAYS))[: None if validation else 1]
    fitted = [(_fit(features, labels, count, depth, rate, decay, seed), rate, decay) for rate, decay in grid]
    if validation:
        fitted.sort(key=lambda point: -quality(scores_of(point[0], validation, device), validation))
    network, rate, decay = fitted[0]
    return network, {"learning_rate": rate, "weight_decay": decay}


def _fit(features: Tensor, labels: Tensor, count: int, depth: int, rate: float, decay: float, seed: int) -> nn.Module:
    torch.manual_seed(seed)
    widths = [features.shape[1], *[_HIDDEN] * (depth - 1)]
    hidden = [layer for width in widths[:-1] for layer in (nn.Linear(width, _HIDDEN), nn.ReLU())]
    head = nn.Linear(widths[-1], count)
    nn.init.zeros_(head.weight)  # random weights that a few frames never correct would stay as noise
    network = nn.Sequential(Standardise(features), *hidden, head).to(features.device)
    steps = max(_FEWEST_STEPS, _PASSES * len(features) // _BATCH)
    optimizer = torch.optim.AdamW(network.parameters(), rate, weight_decay=decay)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for _ in range(steps):
        batch = torch.randint(len(features), (_BATCH,)) if len(features) > _BATCH else slice(None)
        logits = network(features[batch])
        if labels.ndim == 1:
            loss = functional.cross_entropy(logits, labels[batch])
        else:
            loss = functional.binary_cross_entropy_with_logits(logits, labels[batch].float())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return network.eval()
