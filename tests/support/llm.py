"""A stand-in for an OpenAI-compatible server on loopback, for the real `openai` client."""

import json
from collections import deque
from contextlib import contextmanager
from dataclasses import dataclass, field

from tests.support.hub import QuietHandler, serving

DROP = "drop"


def good_reply(kind, data):
    """A task every two sentences, a step every four and a phase every eight. Thanks are not descriptive."""
    if kind == "Outline":
        last = len(data["sentences"])
        return {
            "phases": [
                {
                    "steps": [
                        {"task_starts": list(range(step, min(step + 3, last) + 1, 2))}
                        for step in range(phase, min(phase + 7, last) + 1, 4)
                    ]
                }
                for phase in range(1, last + 1, 8)
            ]
        }
    if kind == "Verdicts":
        return {"verdicts": [{"number": int(n), "descriptive": "Thank" not in t} for n, t in data["clips"].items()]}
    if kind == "Proposals":
        return {"proposals": [{"number": int(n), "said": None} for n in data["words"]]}
    if kind == "Translation":
        return {"english": f"We see this step, which was told in {data['language']}."}
    if kind == "Caption":
        return {"caption": f"Seen: {data['narration']}"}
    return {"procedure": "Gallbladder removal", "subject": "gallbladder", "specialty": None}


@dataclass
class Thinker:
    """A reasoning model, as one kind of server presents it."""

    server: str
    """openai (also Azure), vllm, vllm-without-parser or ollama."""
    thinking: int = 900
    context: int = 400_000
    lists_models: bool = True

    def answer(self, body, content):
        prompt, limit = (
            len(json.dumps(body["messages"])) // 4,
            body.get("max_tokens", body.get("max_completion_tokens")),
        )
        if self.server == "openai" and "max_tokens" in body:
            text = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'."
            return 400, {"error": {"message": text, "param": "max_tokens", "code": "unsupported_parameter"}}
        if self.server == "openai" and "temperature" in body:
            text = "Unsupported value: 'temperature' does not support 0 with this model."
            return 400, {"error": {"message": text, "param": "temperature", "code": "unsupported_value"}}
        if self.server.startswith("vllm") and prompt + (limit or 0) > self.context:
            text = (
                f"'max_tokens' or 'max_completion_tokens' is too large. The maximum context length is {self.context}."
            )
            return 400, {"error": {"message": text, "type": "BadRequestError", "param": None, "code": 400}}
        prompt = min(prompt, self.context)
        limit, needed = limit or self.context - prompt, self.thinking + len(content) // 3
        thought, content = "Hm. " * min(self.thinking, limit), content[: max(0, 3 * (limit - self.thinking) + 2)]
        messages = {
            "vllm": {"content": content or None, "reasoning": thought},
            "vllm-without-parser": {"content": thought + ("</think>\n\n" + content if content else "")},
            "ollama": {"content": content, "reasoning": thought},
        }
        choice = {"message": messages.get(self.server, {"content": content})}
        choice["finish_reason"] = "stop" if needed <= limit else "length"
        used = min(needed, limit)
        answer = {"choices": [choice], "usage": {"prompt_tokens": prompt, "total_tokens": prompt + used}}
        return 200, answer | ({"system_fingerprint": "fp_ollama"} if self.server == "ollama" else {})


@dataclass
class Request:
    kind: str
    data: dict
    body: dict
    key: str
    path: str
    azure_key: str | None


@dataclass
class Server:
    url: str = ""
    requests: list = field(default_factory=list)
    faults: deque = field(default_factory=deque)
    """For the next requests in turn: DROP, an HTTP status, or the fields of a choice."""
    reply: object = good_reply
    thinker: Thinker | None = None

    @property
    def flags(self):
        return "--llm-url", self.url, "--llm-model", "stand-in"


@contextmanager
def running_llm():
    server = Server()

    class Handler(QuietHandler):
        def do_GET(self):
            if self.path != "/api/ps" or not (server.thinker and server.thinker.lists_models):
                return self.reply(404)
            loaded = [{"name": "stand-in:latest", "context_length": server.thinker.context}]
            return self.reply(200, {"models": loaded}, Content_Type="application/json")

        def do_POST(self):
            body = json.loads(self.body())
            kind = body["response_format"]["json_schema"]["name"]
            data, _ = json.JSONDecoder().raw_decode(body["messages"][-1]["content"])
            key, azure_key = self.headers["Authorization"], self.headers["api-key"]
            server.requests.append(Request(kind, data, body, key, self.path, azure_key))
            fault = server.faults.popleft() if server.faults else {}
            if fault == DROP:
                return None
            if isinstance(fault, int):
                error = {"error": {"message": f"No, {self.headers['Authorization']}"}}
                return self.reply(fault, error, Content_Type="application/json", retry_after_ms=1)
            if server.thinker:
                status, answer = server.thinker.answer(body, json.dumps(server.reply(kind, data)))
                return self.reply(status, answer, Content_Type="application/json")
            choice = {"message": {"content": json.dumps(server.reply(kind, data))}, "finish_reason": "stop"} | fault
            answer = {"choices": [choice], "usage": {"total_tokens": 500}}
            return self.reply(200, answer, Content_Type="application/json")

    with serving(Handler) as url:
        server.url = f"{url}/v1"
        yield server
