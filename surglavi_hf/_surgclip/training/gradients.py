"""The gradients of one large contrastive batch, from chunks on any number of devices."""

from contextlib import nullcontext

import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.utils.checkpoint import get_device_states, set_device_states

from surglavi_hf._surgclip.modeling import contrastive_loss


def backward_batch(model: nn.Module, inputs: dict[str, Tensor], chunk_size: int, accelerator: Accelerator) -> Tensor:
    """Leave the gradients in the model, and return the loss. Each device passes its own, equal share of the batch.

    The loss depends on the weights only through the embeddings. So these are made first, without a graph; the loss
    over all of them gives each its gradient; and each chunk then runs again to carry that back to the weights.
    """
    share = len(inputs["input_ids"])
    chunks = [
        {name: value[start : start + chunk_size] for name, value in inputs.items()}
        for start in range(0, share, chunk_size)
    ]
    cached = len(chunks) > 1
    outputs, draws = [], []
    with torch.set_grad_enabled(not cached):
        for chunk in chunks:
            draws.append((torch.get_rng_state(), get_device_states(chunk["input_ids"])))
            outputs.append(model(**chunk))

    videos, texts = (
        accelerator.gather(torch.cat([output[name] for output in outputs]).detach().float()).requires_grad_()
        for name in ("video_embeds", "text_embeds")
    )
    temperature = outputs[0].temperature.detach().float().requires_grad_()
    loss = contrastive_loss(videos @ texts.T / temperature)
    loss.backward()
    # Devices average their gradients. That suits the temperature, whose gradient each has whole, but a clip's is on
    # one device only and has to be summed.
    own = slice(accelerator.process_index * share, (accelerator.process_index + 1) * share)
    to_videos, to_texts = ((side.grad[own] * accelerator.num_processes).split(chunk_size) for side in (videos, texts))

    for index, chunk in enumerate(chunks):
        with nullcontext() if index == len(chunks) - 1 else accelerator.no_sync(model):
            output = outputs[index]
            if cached:  # with the same dropout as before, or the gradients would belong to other embeddings
                torch.set_rng_state(draws[index][0])
                if draws[index][1][0]:
                    set_device_states(*draws[index][1], device_type=chunk["input_ids"].device.type)
                output = model(**chunk)
            accelerator.backward(
                (output.video_embeds * to_videos[index]).sum()
                + (output.text_embeds * to_texts[index]).sum()
                + output.temperature * temperature.grad / len(chunks)
            )
    return loss.detach()
