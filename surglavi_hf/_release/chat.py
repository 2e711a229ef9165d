"""Chat turns in the form that TRL trains on."""

import re
from typing import Any

Turn = dict[str, Any]

# Trainers count such marks as images, and tokenizers read them as control tokens.
_MARK = re.compile(r"<(?=[|｜]|/?[A-Za-z][\w:-]{0,40}>)")


def as_plain_text(text: str) -> str:
    """Put a zero-width space into anything like <image> or <|im_end|>. It reads the same, and stays text."""
    return _MARK.sub("<\u200b", text)


def prompt_turns(system: str, question: str, images: int) -> list[Turn]:
    placeholders = [{"type": "image", "text": None} for _ in range(images)]
    user = {"role": "user", "content": [*placeholders, _text_part(question)]}
    return [{"role": "system", "content": [_text_part(system)]}, user] if system else [user]


def completion_turns(answer: str) -> list[Turn]:
    return [{"role": "assistant", "content": [_text_part(answer)]}]


def _text_part(text: str) -> dict[str, str]:
    return {"type": "text", "text": as_plain_text(text)}
