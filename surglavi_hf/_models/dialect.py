"""What a chat server and its model accept. A name does not tell, so it is learnt from their answers."""

import re
from dataclasses import dataclass
from typing import Any

THINKING_ROOMS = (0, 4_096, 16_384, 32_768)
"""Tokens that a model may spend on thinking, which count against the same limit as its reply."""

_OVER_CONTEXT = re.compile(r"context.(length|size|window)|max_model_len|max\w*_tokens\W* is too large", re.IGNORECASE)
_RAN_OUT = "model output limit was reached"


@dataclass
class Dialect:
    """Shared by all requests. It only ever moves one way, so threads need no lock."""

    length_option: str
    effort: str | None = None
    takes_temperature: bool = True
    thinking_room: int = 0

    def options(self, limit: int | None) -> dict[str, Any]:
        options: dict[str, Any] = {self.length_option: limit} if limit else {}
        if self.takes_temperature and not self.thinking_room:  # at 0, a model that thinks tends to go round in circles
            options["temperature"] = 0
        if self.effort:
            options["reasoning_effort"] = self.effort
        return options

    def learn_from_refusal(self, reason: str, sent: dict[str, Any]) -> bool:
        """Whether the server refused an option that the next request does without."""
        if "temperature" in sent and "temperature" in reason:
            self.takes_temperature = False
            return True
        if "max_tokens" in sent and "max_completion_tokens" in reason and not is_over_context(reason):
            self.length_option = "max_completion_tokens"
            return True
        return False

    def widen(self, room: int) -> bool:
        """Give more room than the `room` in which the model did not finish thinking, if there is any more."""
        wider = next((size for size in THINKING_ROOMS if size > room), None)
        self.thinking_room = max(self.thinking_room, wider or 0)
        return wider is not None


def is_over_context(reason: str) -> bool:
    return bool(_OVER_CONTEXT.search(reason))


def ran_out_while_thinking(reason: str) -> bool:
    """OpenAI refuses a request whose limit ends before the first word of the reply."""
    return _RAN_OUT in reason


def without_thinking(content: str) -> str:
    """A server with no parser for the model's thinking leaves it before the reply, at times without the opening tag."""
    return content if content.lstrip().startswith("{") else content.rpartition("</think>")[2]


def was_thinking(content: str, limit: int) -> bool:
    """Of a reply that was cut off. A token is at least a byte, so with fewer bytes than tokens, some were hidden."""
    return len(content.encode()) < limit or not content.lstrip().startswith("{")
