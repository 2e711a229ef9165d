"""The multi-stage temporal convolutional network of Abu Farha and Gall (2019), on frozen features."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from surglavi_hf._surgclip.evaluation.examples import Examples, Standardise, as_tensors, quality, scores_of

_STAGES, _LAYERS, _MAPS = 3, 8, 64
_SMOOTHING, _LARGEST_JUMP = 0.15, 4


class _Stage(nn.Module):
    def __init__(self, width: int, count: int) -> None:
        super().__init__()
        self.first, self.last = nn.Conv1d(width, _MAPS, 1), nn.Conv1d(_MAPS, count, 1)
        self.layers = nn.ModuleList(
            nn.Sequential(
                nn.Conv1d(_MAPS, _MAPS, 3, padding=2**layer, dilation=2**layer),
                nn.ReLU(),
                nn.Conv1d(_MAPS, _MAPS, 1),
                nn.Dropout(0.5),
            )
            for layer in range(_LAYERS)
        )

    def forward(self, frames: Tensor) -> Tensor:
        maps = self.first(frames.T)
        for layer in self.layers:
            maps = maps + layer(maps)
        return self.last(maps).T


class MSTCN(nn.Module):
    """It takes one whole video, (frame, feature), and sees the future."""

    def __init__(self, features: Tensor, count: int) -> None:
        super().__init__()
        self.standardise = Standardise(features)
        self.stages = nn.ModuleList(_Stage(count if stage else features.shape[1], count) for stage in range(_STAGES))

    def all_stages(self, frames: Tensor) -> list[Tensor]:
        logits = [self.stages[0](self.standardise(frames))]
        for stage in self.stages[1:]:
            logits.append(stage(logits[-1].softmax(1)))
        return logits

    def forward(self, frames: Tensor) -> Tensor:
        return self.all_stages(frames)[-1]


def _loss(logits: Tensor, labels: Tensor) -> Tensor:
    logs = logits.log_softmax(1)
    jumps = (logs[1:] - logs[:-1].detach()).square().clamp(max=_LARGEST_JUMP**2)
    return functional.nll_loss(logs, labels) + _SMOOTHING * jumps.sum() / logs.numel()


def fit_mstcn(
    train: Sequence[Examples], validation: Sequence[Examples], count: int, epochs: int, seed: int, device: torch.device
) -> tuple[nn.Module, dict[str, Any]]:
    """The epoch that is best on the validation videos, or the last if there are none."""
    torch.manual_seed(seed)
    network = MSTCN(as_tensors(train, device)[0], count).to(device)
    optimizer = torch.optim.AdamW(network.parameters(), 5e-4)
    best, best_quality, best_epoch = network, -1.0, 0
    for epoch in range(1, epochs + 1):
        network.train()
        for index in torch.randperm(len(train)).tolist():
            frames, labels = as_tensors([train[index]], device)
            optimizer.zero_grad()
            torch.stack([_loss(logits, labels) for logits in network.all_stages(frames)]).sum().backward()
            optimizer.step()
        network.eval()
        now = quality(scores_of(network, validation, device), validation) if validation else 0
        if now >= best_quality:
            best, best_quality, best_epoch = deepcopy(network), now, epoch
    return best, {"epoch": best_epoch}
