"""A language model behind any OpenAI-compatible server."""

import json
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel, ValidationError

from surglavi_hf._errors import SurgLaViError, require_extra
from surglavi_hf._files import value_digest, write_text
from surglavi_hf._settings import describe

KEY_VARIABLE = "SURGLAVI_LLM_KEY"
_ASKS = 3
_TRANSPORT_RETRIES = 5  # the client's own, which honour Retry-After
_TIMEOUT = 600  # seconds

Reply = TypeVar("Reply", bound=BaseModel)
Messages = list[dict[str, str]]


class RunStoppedError(SurgLaViError):
    """No video could go on: the budget is spent, or the server cannot be used."""


class LanguageModel(Protocol):
    def ask(self, messages: Messages, kind: type[Reply], most_tokens: int, check: Callable[[Reply], None]) -> Reply:
        """A reply that passed `check`, which raises ValueError with what is wrong."""


def estimate_tokens(text: str) -> int:
    """On the high side for English: surgical words split into many tokens."""
    return len(text.encode()) // 3 + 1


class ChatServer:
    """Safe to share between threads. Good replies are kept in `cache`, and not paid for again."""

    def __init__(
        self, url: str, model: str, cache: Path, per_minute: float | None = None, budget: int | None = None
    ) -> None:
        require_extra("llm", "A language model", "openai")
        import openai

        self.host = urlsplit(url).hostname
        # A key for OpenAI goes to OpenAI and to no other server.
        key = os.environ.get(KEY_VARIABLE) or (
            os.environ.get("OPENAI_API_KEY") if self.host == "api.openai.com" else ""
        )
        self._key = key or ""
        self._client = openai.OpenAI(
            base_url=url, api_key=key or "none", max_retries=_TRANSPORT_RETRIES, timeout=_TIMEOUT
        )
        self._model, self._cache, self._budget = model, cache, budget
        self._spacing, self._next_start = 60 / per_minute if per_minute else 0, 0.0
        self._lock = threading.Lock()
        self._answered = False
        self._length_option = "max_completion_tokens" if self.host == "api.openai.com" else "max_tokens"
        self.requests = self.tokens = 0

    def ask(self, messages: Messages, kind: type[Reply], most_tokens: int, check: Callable[[Reply], None]) -> Reply:
        schema = kind.model_json_schema()
        entry = self._cache / f"{value_digest(self._model, messages, schema)[:32]}.json"
        with suppress(FileNotFoundError, ValueError):
            reply = kind.model_validate_json(entry.read_bytes())
            check(reply)
            return reply
        problem = ""
        for _ in range(_ASKS):
            again = f"\n\nYour last reply could not be used: {problem} Reply again." if problem else ""
            asked = [*messages[:-1], {**messages[-1], "content": messages[-1]["content"] + again}]
            try:
                reply = kind.model_validate_json(self._complete(asked, kind.__name__, schema, most_tokens))
                check(reply)
            except ValueError as error:
                problem = describe(error) if isinstance(error, ValidationError) else str(error)
            else:
                write_text(entry, reply.model_dump_json())
                return reply
        raise SurgLaViError(f"the language model gave no usable reply in {_ASKS} tries. The last: {problem}")

    def _complete(self, messages: Messages, name: str, schema: dict[str, Any], most_tokens: int) -> str:
        import openai

        reserved = estimate_tokens(json.dumps(messages)) + most_tokens
        self._wait_for_turn(reserved)
        request: dict[str, Any] = {
            "model": self._model,
            "messages": messages,
            "temperature": 0,
            "response_format": {"type": "json_schema", "json_schema": {"name": name, "schema": schema, "strict": True}},
            self._length_option: most_tokens,
        }
        try:
            response = self._client.chat.completions.create(**request)
        except openai.APIError as error:
            status = getattr(error, "status_code", None)
            cause = str(error).replace(self._key, "<key>") if self._key else str(error)
            message = f"The language model's server at {self.host} failed: {cause[:300]}"
            if status in (401, 403):  # the server's text may quote part of the key
                message = f"The language model's server at {self.host} refused the key. Set {KEY_VARIABLE}."
            if status in (401, 403, 404, 429) or (status is None and not self._answered):
                raise RunStoppedError(f"{message} Replies so far are kept for the next run.") from None
            raise SurgLaViError(message) from None
        with self._lock:
            self._answered = True
            self.tokens += (getattr(getattr(response, "usage", None), "total_tokens", None) or reserved) - reserved
        if not getattr(response, "choices", None) or not (message := response.choices[0].message):
            raise ValueError("It was empty.")
        if response.choices[0].finish_reason == "length":
            raise ValueError("It was cut off at the length limit.")
        if response.choices[0].finish_reason == "content_filter" or message.refusal:
            raise ValueError("It was a refusal.")
        return message.content or ""

    def _wait_for_turn(self, tokens: int) -> None:
        """A request counts in full until its real cost is known, so requests in flight cannot overrun the budget."""
        with self._lock:
            if self._budget is not None and self.tokens + tokens > self._budget:
                raise RunStoppedError(
                    f"The budget of {self._budget:,} tokens is spent. Replies so far are kept: run the command again "
                    "to go on with a fresh budget."
                )
            self.requests, self.tokens = self.requests + 1, self.tokens + tokens
            start = max(time.monotonic(), self._next_start)
            self._next_start = start + self._spacing
        time.sleep(max(0, start - time.monotonic()))
