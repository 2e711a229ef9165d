"""The authors' checkpoint, surgclip_beta.pth."""

import pickle
from pathlib import Path

import huggingface_hub
import torch

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._models.downloads import DOWNLOAD_ERRORS
from surglavi_hf._surgclip.configuration import SurgCLIPConfig
from surglavi_hf._surgclip.modeling import SurgCLIPModel

NAME = "surgclip-beta"
TOKENIZER = "google-bert/bert-base-uncased"
_REPO, _FILE = "aleperez24/SurgCLIP", "surgclip_beta.pth"
# A norm that no score passes through, and counting numbers that transformers 4.30 saved with BERT.
_UNUSED = {"vision_layernorm.weight", "vision_layernorm.bias", "text_encoder.embeddings.position_ids"}


def download_published() -> Path:
    try:
        return Path(huggingface_hub.hf_hub_download(_REPO, _FILE))
    except DOWNLOAD_ERRORS as error:
        raise SurgLaViError(
            f"{_FILE} could not be downloaded from {_REPO} ({type(error).__name__}). Give the path of a copy instead."
        ) from error


def published_name(name: str) -> str:
    """What the checkpoint calls one of our parameters."""
    if not name.startswith("video_encoder."):
        return name
    name = name.replace("video_encoder.", "vision_encoder.model.")
    return name.replace(".patch_embed.", ".patch_embed.proj.").replace(".fc", ".mlp.fc")


def load_published(path: Path, config: SurgCLIPConfig | None = None) -> SurgCLIPModel:
    """Every tensor must be there and have its shape. No code in the file is run."""
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, OSError, EOFError, ValueError, LookupError) as error:
        raise SurgLaViError(f"{path} is damaged, or holds more than tensors, so it is not loaded.") from error
    if not isinstance(saved, dict) or not all(isinstance(value, torch.Tensor) for value in saved.values()):
        raise SurgLaViError(f"{path} is not a flat dictionary of tensors, as {_FILE} is.")
    model = SurgCLIPModel(config or SurgCLIPConfig(vision_form="published", provenance={"published": True}))
    wanted = {published_name(name): tensor.shape for name, tensor in model.state_dict().items()}
    faults = {
        "missing": wanted.keys() - saved.keys(),
        "unexpected": saved.keys() - wanted.keys() - _UNUSED,
        "of another shape": {name for name in wanted.keys() & saved.keys() if saved[name].shape != wanted[name]},
    }
    if found := [f"{len(names)} {fault}, such as {min(map(str, names))}" for fault, names in faults.items() if names]:
        raise SurgLaViError(f"{path} does not have the tensors of {_FILE}: {'; '.join(found)}.")
    model.load_state_dict({name: saved[published_name(name)] for name in model.state_dict()})
    return model.eval()
