"""The transformers Trainer, with a contrastive step and retrieval as its evaluation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from accelerate.utils import gather_object
from torch import Tensor, nn
from transformers import Trainer, TrainerCallback, TrainingArguments

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._records import Segment
from surglavi_hf._surgclip.clips import embed_clips
from surglavi_hf._surgclip.encoders import SurgCLIPEncoder
from surglavi_hf._surgclip.training.gradients import backward_batch
from surglavi_hf._surgclip.training.retrieval import recall

_TEMPERATURES = (0.001, 1.0)


class OneDeviceArguments(TrainingArguments):
    """One GPU per process. Given several, the Trainer would use DataParallel, and multiply the batch."""

    @property
    def n_gpu(self) -> int:
        return min(1, super().n_gpu)


class _BoundTemperature(TrainerCallback):
    """It divides the scores, so a step must not carry it through zero."""

    def on_optimizer_step(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        kwargs["model"].temp.data.clamp_(*_TEMPERATURES)


class ContrastiveTrainer(Trainer):
    def __init__(self, *, chunk_size: int, frames: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.chunk_size, self.frames = chunk_size, frames
        self.add_callback(_BoundTemperature())

    def get_decay_parameter_names(self, model: nn.Module) -> list[str]:
        return [name for name, value in model.named_parameters() if name.endswith("weight") and value.ndim > 1]

    def training_step(self, model: nn.Module, inputs: dict[str, Tensor], num_items_in_batch: Any = None) -> Tensor:
        model.train()
        loss = backward_batch(model, self._prepare_inputs(inputs), self.chunk_size, self.accelerator)
        if not self.args.fp16 and not torch.isfinite(loss):  # fp16 skips such a step, and recovers
            raise SurgLaViError(
                f"The loss is {loss} at step {self.state.global_step + 1}. Try a lower --learning-rate."
            )
        return loss

    def evaluate(self, eval_dataset: Sequence[Segment] | None = None, **kwargs: Any) -> dict[str, float]:
        clips = eval_dataset or self.eval_dataset
        encoder = SurgCLIPEncoder(self.model.eval(), self.processing_class)
        share = clips[self.args.process_index :: self.args.world_size]
        embedded = embed_clips(encoder, share, self.frames, self.args.dataloader_num_workers)
        pairs = gather_object([(clip.text, vector) for clip, vector in embedded if not isinstance(vector, str)])
        metrics: dict[str, float] = {"clips": len(pairs)}
        if pairs:
            captions, caption_of = np.unique(np.array([text for text, _ in pairs], object), return_inverse=True)
            videos, texts = np.stack([vector for _, vector in pairs]), encoder.embed_texts(captions.tolist())
            metrics |= {"captions": len(captions), **recall(videos, texts, caption_of.tolist())}
        metrics = {f"eval_{name}": value for name, value in metrics.items()}
        self.log(dict(metrics))
        self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics
