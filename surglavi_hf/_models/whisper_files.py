"""Finding a Whisper model, and converting a transformers checkpoint for faster-whisper."""

import re
import shutil
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub
from filelock import FileLock

from surglavi_hf._errors import SurgLaViError, require_extra
from surglavi_hf._files import value_digest
from surglavi_hf._models.downloads import DOWNLOAD_ERRORS, download_files, model_identity

_SMALL_FILES = ["*.json", "*.txt", "model.bin"]
_PROMPT_TOKENS = 223  # half of what the decoder holds, less one
_ELSEWHERE = {
    "large": "Systran/faster-whisper-large-v3",
    "distil-large-v3.5": "distil-whisper/distil-large-v3.5-ct2",
    "large-v3-turbo": "mobiuslabsgmbh/faster-whisper-large-v3-turbo",
    "turbo": "mobiuslabsgmbh/faster-whisper-large-v3-turbo",
}


@dataclass(frozen=True)
class WhisperFiles:
    folder: Path
    name: str
    """For the release: of a local model, only the last part of its path."""
    revision: str


def locate_whisper(model: str) -> WhisperFiles:
    local = Path(model).expanduser()
    if local.is_dir():
        files = WhisperFiles(local, local.resolve().name, "local")
    elif re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", model):
        folder = _download(model, _SMALL_FILES)
        files = WhisperFiles(folder, model, folder.name)
    else:
        raise SurgLaViError(f"The speech model {model} is neither a folder nor a Hub id.")
    if (files.folder / "model.bin").exists():
        return files
    if not (files.folder / "config.json").exists():
        raise SurgLaViError(f"{model} is not a Whisper model: it has neither model.bin nor config.json.")
    key = value_digest(model_identity(model), files.revision)[:16]
    converted = huggingface_hub.cached_assets_path("surglavi-hf", "whisper") / key
    with FileLock(converted.with_suffix(".lock")):
        if not converted.exists():
            require_extra("convert", f"Converting {model}", "torch", "transformers")
            _convert(model, converted)
    return WhisperFiles(converted, files.name, files.revision)


def terms_that_fit(files: WhisperFiles, terms: Sequence[str]) -> list[str]:
    """The first terms, as many as Whisper takes in whole: about 40 surgical ones."""
    from tokenizers import Tokenizer

    path = files.folder / "tokenizer.json"
    if not terms or not path.exists():  # faster-whisper then fetches a tokenizer, and makes the cut itself
        return list(terms)
    tokenizer = Tokenizer.from_file(str(path))

    def tokens(count: int) -> int:
        return len(tokenizer.encode(" " + ", ".join(terms[:count]), add_special_tokens=False))

    return list(terms[: bisect_right(range(1, len(terms) + 1), _PROMPT_TOKENS, key=tokens)])


def repository_of(name: str) -> str:
    """Where faster-whisper keeps the model of this name. Its own download would show no progress."""
    from faster_whisper import available_models

    if name not in available_models():
        raise SurgLaViError(f"There is no speech model {name!r}. Choose from {', '.join(available_models())}.")
    family, size = ("distil-whisper", name.removeprefix("distil-")) if "distil" in name else ("whisper", name)
    return _ELSEWHERE.get(name, f"Systran/faster-{family}-{size}")


def _download(model: str, patterns: list[str]) -> Path:
    try:
        return download_files(model if "/" in model else repository_of(model), patterns)
    except DOWNLOAD_ERRORS as error:
        raise SurgLaViError(
            f"The speech model {model} could not be downloaded ({type(error).__name__}). "
            "Check its name and the connection, or give --asr-model another model or a folder."
        ) from error


def _convert(model: str, target: Path) -> None:
    import transformers
    from ctranslate2.converters import TransformersConverter

    source = str(Path(model).expanduser()) if Path(model).expanduser().is_dir() else model
    partial = target.with_suffix(".partial")
    try:
        if transformers.AutoConfig.from_pretrained(source, trust_remote_code=False).model_type != "whisper":
            raise SurgLaViError(f"{model} is not a Whisper model.")
        TransformersConverter(source).convert(str(partial), quantization="float16", force=True)
        # Saved afresh, since many fine-tunes ship neither file in the form that faster-whisper reads.
        transformers.AutoTokenizer.from_pretrained(source).backend_tokenizer.save(str(partial / "tokenizer.json"))
        transformers.AutoFeatureExtractor.from_pretrained(source).to_json_file(partial / "preprocessor_config.json")
        partial.rename(target)
    except DOWNLOAD_ERRORS as error:
        raise SurgLaViError(f"The speech model {model} could not be converted: {error}") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)
