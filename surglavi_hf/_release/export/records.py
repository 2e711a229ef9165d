"""The record that each trainer wants. No one shape serves them all: see docs/formats.md."""

from collections.abc import Callable
from typing import Any

from surglavi_hf._records import Segment
from surglavi_hf._release.chat import Turn, as_plain_text

Record = dict[str, Any]
_METADATA = ["video", "t_start", "t_end", "text_source"]


def make_record(format: str, sample: Segment, paths: list[str], with_id: bool) -> Record:
    """With `with_id`, predictions on the record can be matched to its row."""
    names = ["id", *_METADATA] if with_id else _METADATA
    metadata = {name: getattr(sample, name) for name in names}
    return SHAPES[format](*texts_of(sample), paths) | {"metadata": metadata}


def texts_of(sample: Segment) -> tuple[str, str, str]:
    """The system turn, the question and the answer, with nothing in them that a trainer would take for a mark."""
    assert sample.prompt
    return as_plain_text(sample.prompt.system), as_plain_text(sample.prompt.question), as_plain_text(sample.text)


def _opensurgery(system: str, question: str, answer: str, paths: list[str]) -> Record:
    return {"messages": _turns(system, _inline(paths) + _text(question), answer)}


def _llamafactory(system: str, question: str, answer: str, paths: list[str]) -> Record:
    return {"messages": _turns(system, "<image>" * len(paths) + question, answer), "images": paths}


def _trl(system: str, question: str, answer: str, paths: list[str]) -> Record:
    """TRL sees pictures only with an `images` key, and spares the prompt from the loss only if it stands apart."""
    user = [{"type": "image"} for _ in paths] + _text(question)
    *prompt, completion = _turns(system and _text(system), user, _text(answer))
    return {"prompt": prompt, "completion": [completion], "images": paths}


def _axolotl(system: str, question: str, answer: str, paths: list[str]) -> Record:
    """Of an `images` key, Axolotl takes the first only. With all content in lists, older `datasets` load it too."""
    user = _inline(paths) + _text(question)
    return {"messages": _turns(system and _text(system), user, _text(answer))}


def _qwen_vl(system: str, question: str, answer: str, paths: list[str]) -> Record:
    """qwen-vl-finetune takes any turn but a human's for the assistant's, so it would train on a system turn."""
    human = "<image>\n" * len(paths) + "\n\n".join(filter(None, [system, question]))
    turns = [{"from": "human", "value": human}, {"from": "gpt", "value": answer}]
    return {"image": paths, "conversations": turns}


SHAPES: dict[str, Callable[[str, str, str, list[str]], Record]] = {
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
