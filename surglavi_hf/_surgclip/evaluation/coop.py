"""Context optimisation (Zhou et al., 2022): learned vectors before each class's prompt, with both encoders frozen."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._surgclip.encoders import Encoder
from surglavi_hf._surgclip.evaluation.examples import Examples, as_tensors

_CONTEXT = 8  # tokens
_BATCH = 32
_PATIENCE = 20  # epochs


def fit_coop(
    train: Sequence[Examples],
    validation: Sequence[Examples],
    encoder: Encoder,
    prompts: Sequence[str],
    epochs: int,
    seed: int,
) -> tuple[Callable[[Tensor], Tensor], dict[str, Any]]:
    """It stops when the validation loss no longer falls, and keeps the best context."""
    torch.manual_seed(seed)
    tokens = encoder.tokenize(["a " * (1 + _CONTEXT) + prompt for prompt in prompts])
    ids = tokens["input_ids"]
    places = slice(1, 1 + _CONTEXT)  # not the first, which is a start token for some tokenizers
    if ids.shape[1] <= places.stop or (ids[:, places] != ids[0, places]).any():
        raise SurgLaViError("This model's tokenizer leaves no room for CoOp's context.")
    context = encoder.token_table.weight[ids[0, places]].clone().requires_grad_()

    def with_context(table: Any, inputs: Any, embedded: Tensor) -> Tensor:
        embedded = embedded.clone()
        embedded[:, places] = context
        return embedded

    def class_vectors() -> Tensor:
        with encoder.token_table.register_forward_hook(with_context):
            return encoder.embed_tokens(tokens)

    def logits(features: Tensor, vectors: Tensor) -> Tensor:
        return features[:, -vectors.shape[1] :] @ vectors.T * encoder.logit_scale

    features, labels = as_tensors(train, encoder.device)
    held_out = as_tensors(validation, encoder.device) if validation else None
    optimizer = torch.optim.SGD([context], lr=2e-3, momentum=0.9, weight_decay=5e-4)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs)
    best_loss, best_epoch = torch.inf, 0
    for epoch in range(1, epochs + 1):
        for batch in torch.randperm(len(features)).split(_BATCH):
            optimizer.zero_grad()
            functional.cross_entropy(logits(features[batch], class_vectors()), labels[batch]).backward()
            optimizer.step()
        schedule.step()
        with torch.no_grad():
            vectors = class_vectors()
            loss = float(functional.cross_entropy(logits(held_out[0], vectors), held_out[1])) if held_out else -epoch
        if loss < best_loss or epoch == 1:
            best, best_loss, best_epoch = vectors, loss, epoch
        elif epoch - best_epoch >= _PATIENCE:
            break
    return lambda features: logits(features, best), {"epoch": best_epoch, "context_tokens": _CONTEXT}
