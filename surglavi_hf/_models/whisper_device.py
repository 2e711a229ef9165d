"""Loading Whisper on the GPU where that works, and on the CPU where it does not."""

import ctypes
import logging
import re
from contextlib import suppress
from importlib import metadata
from typing import TYPE_CHECKING

import numpy as np

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._models.devices import gpu_ids
from surglavi_hf._models.whisper_files import WhisperFiles

if TYPE_CHECKING:
    from faster_whisper import BatchedInferencePipeline, WhisperModel

_CUBLAS = re.compile(r"libcublas(Lt)?\.so\.12|cublas(Lt)?64_12\.dll")


def gpu_problem(files: WhisperFiles) -> str | None:
    """Why speech cannot use this machine's GPU, and what to do. None if it can, or if there is no GPU."""
    if not gpu_ids():
        return None
    try:
        _load_on_gpu(files, threads=1)
    except (RuntimeError, ValueError) as error:
        return _explain(error)
    return None


class WhisperOnDevice:
    """Loads at first use. Each worker tries its own GPU, as the nodes of a cluster may differ."""

    def __init__(self, files: WhisperFiles, threads: int) -> None:
        self._files, self._threads = files, threads
        self._pipeline: BatchedInferencePipeline | None = None
        self.on_gpu = False

    @property
    def pipeline(self) -> "BatchedInferencePipeline":
        from faster_whisper import BatchedInferencePipeline

        if self._pipeline is None and gpu_ids():
            with suppress(RuntimeError, ValueError):  # `gpu_problem` has said why
                self._pipeline, self.on_gpu = BatchedInferencePipeline(_load_on_gpu(self._files, self._threads)), True
        return self._pipeline or self._load_on_cpu()

    def leave_gpu(self, error: RuntimeError) -> None:
        """After a failure in the middle of the work, such as when another program has taken the GPU's memory."""
        if not self.on_gpu:
            raise SurgLaViError(f"The speech model failed: {error}.") from error
        logging.getLogger("surglavi_hf").warning("%s", _explain(error))
        self._load_on_cpu()

    def _load_on_cpu(self) -> "BatchedInferencePipeline":
        from faster_whisper import BatchedInferencePipeline

        try:
            self._pipeline, self.on_gpu = BatchedInferencePipeline(_load(self._files, "cpu", self._threads)), False
        except (RuntimeError, ValueError) as error:
            raise SurgLaViError(
                f"The speech model {self._files.name} cannot be loaded: {error} If it is damaged, its files are in "
                f"{self._files.folder}. Those of a Hub model come back once that model's cache folder is deleted."
            ) from error
        return self._pipeline


def _load(files: WhisperFiles, device: str, threads: int) -> "WhisperModel":
    from faster_whisper import WhisperModel

    return WhisperModel(str(files.folder), device=device, compute_type="auto", cpu_threads=threads)


def _load_on_gpu(files: WhisperFiles, threads: int) -> "WhisperModel":
    """With one run of the encoder, since CTranslate2 looks for cuBLAS only then."""
    load_cublas()
    model = _load(files, "cuda", threads)
    extractor = model.feature_extractor
    model.encode(extractor(np.zeros(extractor.n_samples, np.float32))[:, : extractor.nb_max_frames])
    return model


def load_cublas() -> None:
    """CTranslate2 asks the system for cuBLAS 12 by name, which finds pip's copy only if that is loaded already."""
    with suppress(metadata.PackageNotFoundError, OSError):  # the system may have its own
        libraries = [file for file in metadata.files("nvidia-cublas-cu12") or () if _CUBLAS.fullmatch(file.name)]
        for library in sorted(libraries, key=lambda file: "Lt" not in file.name):  # cuBLAS needs cuBLASLt
            ctypes.CDLL(str(library.locate()), ctypes.RTLD_GLOBAL)


def _explain(error: Exception) -> str:
    if "cannot be loaded" in str(error):
        remedy = "It needs CUDA 12's cuBLAS. In the surglavi-hf folder, run: pip install '.[gpu]'"
    elif "out of memory" in str(error).lower():
        remedy = "Free the GPU's memory, or choose a smaller --asr-model."
    else:
        remedy = "It needs an NVIDIA driver for CUDA 12 or later, and: pip install '.[gpu]'"
    return f"Speech recognition cannot use the GPU ({error}), so it goes on with the CPU, which is slower. {remedy}"
