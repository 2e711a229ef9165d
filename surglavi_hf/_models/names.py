"""Finding people's names in English text."""

import json
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Protocol

from surglavi_hf import _pulse
from surglavi_hf._errors import require_extra
from surglavi_hf._models.downloads import TRANSFORMERS_FILES, model_folder
from surglavi_hf._models.onnx_graph import Array, Graph, read_tensor

NAME_MODEL = "dslim/bert-base-NER"
_MOST_TOKENS, _SHARED_TOKENS = 256, 64  # a longer text is read in overlapping parts


class NameFinder(Protocol):
    def find(self, text: str) -> list[tuple[int, int]]:
        """Where people are named."""


def download_name_model() -> Path:
    require_extra("screen", "The privacy screen", "onnx", "safetensors")
    return model_folder(NAME_MODEL, TRANSFORMERS_FILES)


class BertNames:
    """The weights are loaded for the first text that needs them, which many videos do not have."""

    def __init__(self, threads: int = 0) -> None:
        from tokenizers import BertWordPieceTokenizer

        self._folder, self._threads = download_name_model(), threads
        self._config = json.loads((self._folder / "config.json").read_bytes())
        self._tokenizer = BertWordPieceTokenizer(str(self._folder / "vocab.txt"), lowercase=False)
        self._tokenizer.enable_truncation(_MOST_TOKENS, _SHARED_TOKENS)

    def find(self, text: str) -> list[tuple[int, int]]:
        whole = self._tokenizer.encode(text)
        words: dict[int, tuple[int, int]] = {}
        tags: dict[int, str] = {}
        for part in (whole, *whole.overflowing):
            _pulse.beat()
            for word, (start, end), tag in zip(part.word_ids, part.offsets, self._tag(part.ids), strict=True):
                if word is None:
                    continue
                first, last = words.get(word, (start, end))
                words[word] = first, max(last, end)
                if start == first and not tags.get(word, "").endswith("PER"):  # a word has its first piece's tag
                    tags[word] = tag
        names: list[tuple[int, int]] = []
        for word, (start, end) in sorted(words.items()):
            if tags[word] == "I-PER" and tags.get(word - 1, "").endswith("PER"):
                names[-1] = names[-1][0], end
            elif tags[word].endswith("PER"):
                names.append((start, end))
        return names

    @cached_property
    def _tag(self) -> Callable[[list[int]], list[str]]:
        checkpoint, config = self._folder / "model.safetensors", self._config
        words, positions, types = (
            read_tensor(checkpoint, f"bert.embeddings.{name}_embeddings.weight")
            for name in ("word", "position", "token_type")
        )
        graph = Graph(checkpoint, config["num_attention_heads"], config["hidden_size"], config["layer_norm_eps"])
        rows = graph.norm(graph.INPUT, "bert.embeddings.LayerNorm")
        for layer in (f"bert.encoder.layer.{number}" for number in range(config["num_hidden_layers"])):
            mixed = graph.attend(
                *(graph.linear(rows, f"{layer}.attention.self.{p}") for p in ("query", "key", "value"))
            )
            rows = graph.op("Add", rows, graph.linear(mixed, f"{layer}.attention.output.dense"))
            rows = graph.norm(rows, f"{layer}.attention.output.LayerNorm")
            wide = graph.op("Gelu", graph.linear(rows, f"{layer}.intermediate.dense"))
            rows = graph.op("Add", rows, graph.linear(wide, f"{layer}.output.dense"))
            rows = graph.norm(rows, f"{layer}.output.LayerNorm")
        run = graph.compile(graph.linear(rows, "classifier"), self._threads)

        def tag(ids: list[int]) -> list[str]:
            logits: Array = run(words[ids] + positions[: len(ids)] + types[0])
            return [config["id2label"][str(best)] for best in logits.argmax(1)]

        return tag
