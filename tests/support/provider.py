"""A provider on the loopback address, for the real clients to talk to.

    with serve(Error(429, headers={"Retry-After": "0"}), Say("hello")) as server:
        run("--model", "openai:any", "--base-url", server.url + "/v1")
    server.requests[0].body

It answers in the form that the path names: OpenAI's Chat Completions or Responses, Anthropic's or Ollama's.
A step may be a function from the request to a step. When the steps run out, the last one repeats.
"""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SIGNATURE = "c2lnbmVkIHJlYXNvbmluZw=="


@dataclass
class Say:
    text: str = ""
    calls: list = field(default_factory=list)  # (name, arguments); arguments in a string are sent as they are
    usage: tuple | None = (100, 20)  # input and output tokens
    cached: int = 0
    cut_off: bool = False
    thinking: str = ""


@dataclass
class Error:
    status: int
    message: str = "something went wrong"
    code: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    """Status 200, with this body."""

    body: str
    content_type: str = "application/json"


class Drop:
    """Close the connection without a word."""


class DropMidReply:
    """Send the headers and half of the body, then close."""


class Hang:
    """Say nothing until the server stops."""


@dataclass
class Received:
    path: str
    headers: dict
    body: dict


class Server(ThreadingHTTPServer):
    def __init__(self, steps):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps = list(steps)
        self.requests = []  # those that took a step
        self.pages = {  # fixed answers, by path
            "/api/show": {
                "capabilities": ["completion", "tools"],
                "model_info": {"general.architecture": "llama", "llama.context_length": 131072},
            }
        }
        self.stopping = threading.Event()
        self._lock = threading.Lock()

    def take_step(self, request):
        with self._lock:
            self.requests.append(request)
            step = self.steps[min(len(self.requests), len(self.steps)) - 1]
            return step(request) if callable(step) else step, len(self.requests)


@contextmanager
def serve(*steps):
    with Server(steps) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.stopping.set()
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        path = self.path.partition("?")[0]
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        form = next((form for ending, form in _FORMS.items() if path.endswith(ending)), None)
        if path in self.server.pages:
            self._send(200, json.dumps(self.server.pages[path]))
        elif form is None:
            self._send(404, json.dumps({"error": "not found"}))
        else:
            headers = {name.lower(): value for name, value in self.headers.items()}
            self._play(*self.server.take_step(Received(path, headers, body)), form, body["model"])

    do_GET = do_POST

    def _play(self, step, number, form, model):
        match step:
            case Say():
                calls = [(f"call_{number}_{index}", *call) for index, call in enumerate(step.calls)]
                self._send(200, json.dumps(form(step, calls, model)))
            case Error():
                error = {"type": step.code or "error", "code": step.code, "message": step.message}
                body = {"error": step.message} if form is _ollama else {"type": "error", "error": error}
                self._send(step.status, json.dumps(body), step.headers)
            case Raw():
                self._send(200, step.body, {"Content-Type": step.content_type})
            case DropMidReply():
                whole = json.dumps(form(Say("never seen whole"), [], model))
                self._send(200, whole[: len(whole) // 2], {"Content-Length": len(whole)})
            case Hang():
                self.server.stopping.wait()
            case _:
                assert isinstance(step, Drop), step

    def _send(self, status, text, headers=None):
        body = text.encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            **(headers or {}),
        }.items():
            self.send_header(name, str(value))
        with suppress(ConnectionError):  # the client may have given up
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *args):
        pass


def _as_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _openai_usage(say, sent, received):
    return say.usage and {
        f"{sent}_tokens": say.usage[0],
        f"{received}_tokens": say.usage[1],
        "total_tokens": sum(say.usage),
        f"{sent}_tokens_details": {"cached_tokens": say.cached},
        f"{received}_tokens_details": {"reasoning_tokens": 0},
    }


def _chat(say, calls, model):
    message = {"role": "assistant", "content": say.text or None}
    if say.thinking:
        message["reasoning_content"] = say.thinking
    if calls:
        message["tool_calls"] = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": _as_text(arguments)}}
            for id, name, arguments in calls
        ]
    finish = "length" if say.cut_off else "tool_calls" if calls else "stop"
    return {
        "id": "chat_1",
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": _openai_usage(say, "prompt", "completion"),
    }


def _responses(say, calls, model):
    output = []
    if say.thinking:
        summary = [{"type": "summary_text", "text": say.thinking}]
        output.append({"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": SIGNATURE})
    if say.text:
        content = [{"type": "output_text", "text": say.text, "annotations": []}]
        output.append(
            {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}
        )
    output += [
        {
            "type": "function_call",
            "id": f"fc_{id}",
            "call_id": id,
            "name": name,
            "arguments": _as_text(arguments),
        }
        for id, name, arguments in calls
    ]
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": model,
        "output": output,
        "status": "incomplete" if say.cut_off else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if say.cut_off else None,
        "usage": _openai_usage(say, "input", "output"),
    }


def _anthropic(say, calls, model):
    content = [{"type": "thinking", "thinking": say.thinking, "signature": SIGNATURE}] if say.thinking else []
    content += [{"type": "text", "text": say.text}] if say.text else []
    content += [
        {"type": "tool_use", "id": id, "name": name, "input": arguments} for id, name, arguments in calls
    ]
    sent, received = say.usage or (0, 0)
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": "max_tokens" if say.cut_off else "tool_use" if calls else "end_turn",
        "usage": {
            "input_tokens": sent - say.cached,
            "cache_read_input_tokens": say.cached,
            "output_tokens": received,
        },
    }


def _ollama(say, calls, model):
    tool_calls = [{"function": {"name": name, "arguments": arguments}} for _, name, arguments in calls]
    return {
        "model": model,
        "message": {
            "role": "assistant",
            "content": say.text,
            "thinking": say.thinking,
            "tool_calls": tool_calls,
        },
        "done": True,
        "done_reason": "length" if say.cut_off else "stop",
        **dict(zip(("prompt_eval_count", "eval_count"), say.usage or (), strict=False)),
    }


_FORMS = {"/chat/completions": _chat, "/responses": _responses, "/messages": _anthropic, "/api/chat": _ollama}
