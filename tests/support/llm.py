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
    if kind == "Caption":
        return {"caption": f"Seen: {data['narration']}"}
    return {"procedure": "Gallbladder removal", "subject": "gallbladder", "specialty": None}


@dataclass
class Request:
    kind: str
    data: dict
    body: dict
    key: str


@dataclass
class Server:
    url: str = ""
    requests: list = field(default_factory=list)
    faults: deque = field(default_factory=deque)
    """For the next requests in turn: DROP, an HTTP status, or the fields of a choice."""
    reply: object = good_reply

    @property
    def flags(self):
        return "--llm-url", self.url, "--llm-model", "stand-in"


@contextmanager
def running_llm():
    server = Server()

    class Handler(QuietHandler):
        def do_POST(self):
            body = json.loads(self.body())
            kind = body["response_format"]["json_schema"]["name"]
            data, _ = json.JSONDecoder().raw_decode(body["messages"][-1]["content"])
            server.requests.append(Request(kind, data, body, self.headers["Authorization"]))
            fault = server.faults.popleft() if server.faults else {}
            if fault == DROP:
                return None
            if isinstance(fault, int):
                error = {"error": {"message": f"No, {self.headers['Authorization']}"}}
                return self.reply(fault, error, Content_Type="application/json", retry_after_ms=1)
            choice = {"message": {"content": json.dumps(server.reply(kind, data))}, "finish_reason": "stop"} | fault
            answer = {"choices": [choice], "usage": {"total_tokens": 500}}
            return self.reply(200, answer, Content_Type="application/json")

    with serving(Handler) as url:
        server.url = f"{url}/v1"
        yield server
