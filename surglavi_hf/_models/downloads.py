"""Models from the Hub, or from a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub.errors import EntryNotFoundError, XetDownloadError
from huggingface_hub.utils import httpx, tqdm

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._files import file_signature, value_digest

TRANSFORMERS_FILES = ("*.json", "*.txt", "*.model", "model*.safetensors")
DOWNLOAD_ERRORS = (OSError, ValueError, RuntimeError, httpx.HTTPError, EntryNotFoundError, XetDownloadError)
"""All that the Hub's client raises for a download. One that breaks off is no OSError, nor are all of Xet's."""


class _LateBar(tqdm):
    """Appears only once a download takes a while, so that a cached model is found in silence."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options | {"delay": 2})


def model_folder(model: str, files: Sequence[str]) -> Path:
    """A folder as it is, or these files of a Hub model. Once they are cached, no network is needed."""
    if Path(model).expanduser().is_dir():
        return Path(model).expanduser()
    try:
        return download_files(model, files)
    except DOWNLOAD_ERRORS as error:
        raise SurgLaViError(
            f"The model {model} could not be downloaded ({type(error).__name__}). Check its name and the connection, "
            "and run the command again."
        ) from error


def download_files(model: str, files: Sequence[str]) -> Path:
    return Path(huggingface_hub.snapshot_download(model, allow_patterns=list(files), tqdm_class=_LateBar))


def model_identity(model: str) -> str:
    """Changes when a local model's files do. A Hub model goes by name, so that a rebuild needs no network."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        return model
    return value_digest([file_signature(path) for path in sorted(folder.iterdir()) if path.is_file()])


def describe_model(model: str) -> dict[str, str]:
    """For the release. Of a local model it gives only the last part of the path."""
    folder = Path(model).expanduser()
    return {"name": folder.resolve().name, "revision": "local"} if folder.is_dir() else {"name": model}
