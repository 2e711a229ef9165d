"""Run under torchrun: each process takes its share of one batch, and the first saves the gradients."""

import sys

import torch
from accelerate import Accelerator

from surglavi_hf._surgclip.training.gradients import backward_batch
from tests.support.clip_inputs import SCENES, small_surgclip


def batch(processor):
    pixels = torch.randint(256, (12, 4, 3, 32, 32), generator=torch.Generator().manual_seed(1), dtype=torch.uint8)
    return {"pixel_values": pixels, **processor.tokenize([*SCENES, *(f"um {text}" for text in SCENES)])}


def gradients(model):
    return {name: value.grad.clone() for name, value in model.named_parameters()}


if __name__ == "__main__":
    accelerator = Accelerator(cpu=True)
    found = {"processes": accelerator.num_processes}
    for form, chunk_size in [("timesformer", 6), ("timesformer", 4), ("published", 4)]:
        model, processor = small_surgclip(form)
        shared = accelerator.prepare(model.train())
        share = {name: value.chunk(2)[accelerator.process_index] for name, value in batch(processor).items()}
        for _ in range(2):  # a parameter that got no gradient would make the second step fail
            model.zero_grad()
            backward_batch(shared, share, chunk_size, accelerator)
        found[form, chunk_size] = gradients(model)
    if accelerator.is_main_process:
        torch.save(found, sys.argv[1])
    accelerator.end_training()
