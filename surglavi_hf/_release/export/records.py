"""The record that each trainer wants. No one shape serves them all: see docs/formats.md."""

from collections.abc import Callable
from typing import Any

from surglavi_hf._release.chat import Turn
from surglavi_hf._release.export.samples import Sample

Record = dict[str, Any]


def _opensurgery(sample: Sample, paths: list[str]) -> Record:
    return {"messages": _turns(sample.system, _inline(paths) + _text(sample.question), sample.answer)}


def _llamafactory(sample: Sample, paths: list[str]) -> Record:
    return {"messages": _turns(sample.system, "<image>" * len(paths) + sample.question, sample.answer), "images": paths}


def _trl(sample: Sample, paths: list[str]) -> Record:
    """TRL sees pictures only with an `images` key, and spares the prompt from the loss only if it stands apart."""
    user = [{"type": "image"} for _ in paths] + _text(sample.question)
    *prompt, completion = _turns(sample.system and _text(sample.system), user, _text(sample.answer))
    return {"prompt": prompt, "completion": [completion], "images": paths}


def _axolotl(sample: Sample, paths: list[str]) -> Record:
    """Of an `images` key, Axolotl takes the first only. With all content in lists, older `datasets` load it too."""
    user = _inline(paths) + _text(sample.question)
    return {"messages": _turns(sample.system and _text(sample.system), user, _text(sample.answer))}


def _qwen_vl(sample: Sample, paths: list[str]) -> Record:
    """qwen-vl-finetune takes any turn but a human's for the assistant's, so it would train on a system turn."""
    question = "<image>\n" * len(paths) + "\n\n".join(filter(None, [sample.system, sample.question]))
    turns = [{"from": "human", "value": question}, {"from": "gpt", "value": sample.answer}]
    return {"image": paths, "conversations": turns}


SHAPES: dict[str, Callable[[Sample, list[str]], Record]] = {
    "opensurgery": _opensurgery,
    "llamafactory": _llamafactory,
    "trl": _trl,
    "axolotl": _axolotl,
    "qwen-vl": _qwen_vl,
}


def _turns(system: object, user: object, assistant: object) -> list[Turn]:
    turns = [{"role": "user", "content": user}, {"role": "assistant", "content": assistant}]
    return [{"role": "system", "content": system}, *turns] if system else turns


def _text(text: str) -> list[dict[str, str]]:
    return [{"type": "text", "text": text}]


def _inline(paths: list[str]) -> list[dict[str, str]]:
    return [{"type": "image", "image": path} for path in paths]
