"""Transformer encoders on ONNX Runtime, straight from the safetensors file that their makers publish."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_OPSET = 20  # the first with Gelu


def onnx_has_gpu() -> bool:
    """Whether there is a GPU, and the installed ONNX Runtime is the build that can use it."""
    import onnxruntime

    from surglavi_hf._models.devices import gpu_ids

    return "CUDAExecutionProvider" in onnxruntime.get_available_providers() and bool(gpu_ids())


def read_tensor(checkpoint: Path, name: str) -> Array:
    from safetensors import safe_open

    with safe_open(checkpoint, "np") as file:  # opened for each, or the mapped file would double the peak memory
        return np.asarray(file.get_tensor(name), np.float32)


class Graph:
    """A network over one sequence, a row to a token. Each method adds operations, and returns its result's name."""

    INPUT = "input"

    def __init__(self, checkpoint: Path, heads: int, width: int, epsilon: float) -> None:
        self._checkpoint, self._heads, self._width, self._epsilon = checkpoint, heads, width, epsilon
        self._nodes: list[Any] = []
        self._weights: dict[str, Array] = {}
        self._constants: dict[str, Array] = {}

    def op(self, kind: str, *inputs: str, **attributes: object) -> str:
        from onnx import helper

        output = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, list(inputs), [output], **attributes))  # type: ignore[arg-type]
        return output

    def weight(self, name: str, value: Array | None = None) -> str:
        """A tensor of the checkpoint, or one that was made from it."""
        self._weights[name] = read_tensor(self._checkpoint, name) if value is None else np.ascontiguousarray(value)
        return name

    def linear(self, rows: str, name: str) -> str:
        return self.op("Gemm", rows, self.weight(f"{name}.weight"), self.weight(f"{name}.bias"), transB=1)

    def norm(self, rows: str, name: str) -> str:
        scale, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.op("LayerNormalization", rows, scale, bias, epsilon=self._epsilon)

    def attend(self, queries: str, keys: str, values: str) -> str:
        depth = self._width // self._heads
        self._constants = {
            "split": np.array([-1, self._heads, depth], np.int64),
            "joined": np.array([-1, self._width], np.int64),
            "scale": np.array(depth**-0.5, np.float32),
        }

        def by_head(rows: str, order: list[int]) -> str:
            return self.op("Transpose", self.op("Reshape", rows, "split"), perm=order)

        scores = self.op("MatMul", by_head(self.op("Mul", queries, "scale"), [1, 0, 2]), by_head(keys, [1, 2, 0]))
        mixed = self.op("MatMul", self.op("Softmax", scores, axis=-1), by_head(values, [1, 0, 2]))
        return self.op("Reshape", self.op("Transpose", mixed, perm=[1, 0, 2]), "joined")

    def compile(self, output: str, threads: int) -> Callable[[Array], Array]:
        """The weights are fed as inputs, since ONNX Runtime would keep a second copy of its own constants."""
        import onnxruntime
        from onnx import TensorProto, helper, numpy_helper

        shapes = {self.INPUT: [None, None]} | {name: list(value.shape) for name, value in self._weights.items()}
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes.items()],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
            [numpy_helper.from_array(value, name) for name, value in self._constants.items()],
        )
        model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", _OPSET)])
        options, gpu = onnxruntime.SessionOptions(), onnx_has_gpu()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # other models run between the calls
        providers = ["CUDAExecutionProvider", "CPUExecutionProvider"] if gpu else ["CPUExecutionProvider"]
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers)
        device = "cuda" if "CUDAExecutionProvider" in session.get_providers() else "cpu"
        weights = {name: onnxruntime.OrtValue.ortvalue_from_numpy(w, device) for name, w in self._weights.items()}
        return lambda rows: session.run(None, {Graph.INPUT: rows, **weights})[0]
