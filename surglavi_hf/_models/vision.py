"""Scoring pictures against sentences with SigLIP."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from surglavi_hf import _pulse
from surglavi_hf._errors import SurgLaViError, require_extra
from surglavi_hf._models.downloads import TRANSFORMERS_FILES, model_folder


class PictureScorer(Protocol):
    def shrink(self, image: Image.Image) -> Image.Image:
        """The picture at the model's size. Keep this one, if it has to wait for its turn."""

    def score(self, images: Sequence[Image.Image]) -> NDArray[np.float32]:
        """A logit for each picture and prompt."""


def download_vision_model(model: str) -> Path:
    require_extra("vision", "Judging pictures (the visual filter, and the privacy screen)", "torch", "transformers")
    return model_folder(model, TRANSFORMERS_FILES)


class SigLip:
    def __init__(self, model: str, prompts: Sequence[str], exact: bool = False) -> None:
        """Unless `exact`, it computes in 16 bits where the hardware is quicker at that."""
        folder = download_vision_model(model)
        import torch
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            if transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False).model_type != "siglip":
                raise SurgLaViError(f"{model} is not a fixed-resolution SigLIP or SigLIP 2 model.")
            network = transformers.SiglipModel.from_pretrained(folder).eval()
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
            processor = transformers.SiglipImageProcessorPil.from_pretrained(folder)
        except (OSError, ValueError, ImportError) as error:
            raise SurgLaViError(f"The model {model} cannot be loaded: {error}") from error
        self._size, self._resample = (processor.size["width"], processor.size["height"]), int(processor.resample)
        self._mean, self._std = np.float32(processor.image_mean), np.float32(processor.image_std)

        gpu = torch.cuda.is_available()
        self._device = "cuda" if gpu else "cpu"
        quick = torch.cuda.is_bf16_supported(including_emulation=False) if gpu else _cpu_has_bf16()
        self._dtype = torch.bfloat16 if quick and not exact else torch.float32
        self._batch = 64 if gpu else 4
        # SigLIP was trained on lower case, padded to full length. Anything else ruins its scores without an error.
        ids = tokenizer([p.lower() for p in prompts], padding="max_length", max_length=64, truncation=True)["input_ids"]
        with torch.inference_mode():
            text_model = network.text_model.to(self._device, self._dtype)
            texts = text_model(torch.tensor(ids, device=self._device)).pooler_output.float().cpu()
            self._prompts = torch.nn.functional.normalize(texts).T * network.logit_scale.exp()
            self._bias = network.logit_bias.item()
        self._tower = network.vision_model.to(self._device, self._dtype)

    def shrink(self, image: Image.Image) -> Image.Image:
        return image.resize(self._size, self._resample)  # as the stock processor does: quicker ways change the scores

    def score(self, images: Sequence[Image.Image]) -> NDArray[np.float32]:
        import torch

        logits = [np.zeros((0, self._prompts.shape[1]), np.float32)]
        for start in range(0, len(images), self._batch):
            pixels = np.stack(
                [np.asarray(self.shrink(image), np.float32) for image in images[start : start + self._batch]]
            )
            batch = torch.from_numpy((pixels / 255 - self._mean) / self._std).permute(0, 3, 1, 2)
            with torch.inference_mode():
                vectors = self._tower(batch.to(self._device, self._dtype)).pooler_output.float().cpu()
                logits.append((torch.nn.functional.normalize(vectors) @ self._prompts + self._bias).numpy())
            _pulse.beat()
        return np.concatenate(logits)


def _cpu_has_bf16() -> bool:
    """Without the instructions, 16 bits are emulated and slower."""
    import torch

    return bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())
