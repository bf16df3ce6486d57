"""An OpenAI-compatible server on loopback that answers Foldline's prompts from their input, or fails on demand.

    with FakeModel() as fake:
        foldline = start_foldline(**fake.env)
        fake.set("fast", "garbage")
        fake.set("strong", delay=5)

Or `python -m tests.fake_model --port 8799 --delay 1`, steered by `POST /control` with the arguments of `set` as JSON
and read by `GET /stats`. As the agent of `foldline eval --model`, it quotes its context and calls no tool.
"""

import argparse
import contextlib
import json
import math
import socket
import threading
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from foldline_core.language.tokens import counter
from tests.models.fake_answers import answer, task_of

ERRORS = {
    "429": (429, "rate_limit_exceeded", "Rate limit reached."),
    "500": (500, "server_error", "The server had an error."),
    "no_quota": (429, "insufficient_quota", "You exceeded your current quota."),
    "bad_key": (401, "invalid_api_key", "Incorrect API key provided: {key}."),
    "unknown_model": (404, "model_not_found", "The model does not exist."),
}
TEXTS = {
    "garbage": "GARBAGE <html>502 upstream error</html> lorem ipsum",
    "empty": None,
    "only_think": '<think>GARBAGE, I might say {"notes": []}',
}
MODES = {
    "faithful",
    "slow",  # answers once the mode changes
    "hang",  # until the mode changes
    "trickle",  # blank lines until the mode changes
    "down",  # drops the connection
    "html",  # 200 with a web page
    "cut_off",
    "refusal",
    "plants",  # puts a made-up identifier into every item
    "think",  # a good answer in a fence after <think>…</think>
    "reasoning",  # refuses max_tokens and temperature, and spends 2,000 tokens unseen
    "local_reasoning",  # takes max_tokens, and spends 2,000 tokens unseen
    "no_schema",  # refuses json_schema
    "no_json",  # refuses any response_format
    "no_system_role",
    "silent_cut",  # reads only `window` tokens, and says so only in its usage
    *ERRORS,
    *TEXTS,
}
HIDDEN_TOKENS = 2_000


@dataclass(frozen=True)
class Behaviour:
    mode: str = "faithful"
    delay: float = 0
    window: int | None = None
    headers: dict = field(default_factory=dict)
    text: str | None = None
    """Answer exactly this."""


@dataclass
class Request:
    model: str
    task: str
    """summary, audit, probe or agent."""
    body: dict
    headers: dict
    mode: str
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def prompt(self):
        return "\n".join(map(_text, self.body["messages"]))


def _text(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


class FakeModel:
    def __init__(self, port=0):
        self.requests: list[Request] = []
        self.in_flight = self.most_in_flight = 0
        self._behaviours: dict[str, tuple[Behaviour, int | None]] = {}
        self._scripts: dict[tuple[str, str], str] = {}
        self._changed = threading.Condition()
        self._stopped = False
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.env = {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "fake-key"}
        self.env |= {"FOLDLINE_FAST_MODEL": "fast", "FOLDLINE_STRONG_MODEL": "strong"}

    def __enter__(self):
        counter()
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
        self._server.shutdown()
        self._server.server_close()

    def set(self, model="*", mode="faithful", *, times=None, **details):
        """How `model` behaves from now on, or for its next `times` requests. "*" is every model."""
        if mode not in MODES:
            raise ValueError(f"no mode {mode!r}: use one of {sorted(MODES)}")
        with self._changed:
            if model == "*":
                self._behaviours.clear()
                self._scripts.clear()
            self._behaviours[model] = (Behaviour(mode, **details), times)
            self._changed.notify_all()

    def script(self, model, task, text):
        """`model` answers one task with `text`, or with what `text(request)` gives, until every model is set anew."""
        self._scripts[model, task] = text

    def calls(self, model=None, task=None):
        return [r for r in list(self.requests) if model in (None, r.model) and task in (None, r.task)]

    def stats(self):
        by_model: dict[str, Counter] = {}
        for request in self.calls():
            spent = {"calls": 1, "input_tokens": request.input_tokens, "output_tokens": request.output_tokens}
            by_model.setdefault(request.model, Counter()).update(spent)
        return {"models": by_model, "in_flight": self.in_flight, "most_in_flight": self.most_in_flight}

    def _current(self, model):
        return self._behaviours.get(model) or self._behaviours.get("*") or (Behaviour(), None)

    @contextlib.contextmanager
    def _serving(self, body, headers):
        with self._changed:
            model = body["model"]
            behaviour, times = self._current(model)
            if times is not None:
                name = model if model in self._behaviours else "*"
                self._behaviours[name] = (behaviour, times - 1) if times > 1 else (Behaviour(), None)
            request = Request(model, task_of(_text(body["messages"][0])), body, headers, behaviour.mode)
            self.requests.append(request)
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            yield request, behaviour
        finally:
            with self._changed:
                self.in_flight -= 1

    def _wait(self, seconds, model=None, behaviour=None):
        """True if the server stopped, or `model` no longer has `behaviour`, before the time was up."""
        with self._changed:
            return self._changed.wait_for(
                lambda: self._stopped or bool(model and self._current(model)[0] is not behaviour), seconds
            )


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        with contextlib.suppress(ConnectionError):  # A client that timed out or was killed.
            raise


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        self._send(200, self.server.fake.stats())

    def do_POST(self):
        fake, body = self.server.fake, json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path == "/control":
            fake.set(**body)
            return self._send(200, {})
        if self.path != "/v1/chat/completions":
            return self._error(404, "not_found", "No such route.")
        with fake._serving(body, {name.lower(): value for name, value in self.headers.items()}) as (request, how):
            if how.mode in ("hang", "slow"):
                fake._wait(None, request.model, how)
            elif how.mode == "trickle":
                self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n\r\n")
                while not fake._wait(0.05, request.model, how):
                    self.wfile.write(b"\n")
            if fake._wait(how.delay) or how.mode in ("down", "hang", "trickle"):
                self.close_connection = True
                with contextlib.suppress(OSError):  # The caller may have hung up first.
                    self.connection.shutdown(socket.SHUT_RDWR)
                return None
            return self._complete(request, how)

    def _complete(self, request, how):
        body, count = request.body, counter()
        if how.mode in ERRORS:
            status, code, message = ERRORS[how.mode]
            return self._error(status, code, message.format(key=request.headers.get("authorization")), how.headers)
        if how.mode == "html":
            return self._send(200, "<html>Welcome</html>")
        if refused := _refused(body, how.mode):
            return self._error(400, "unsupported_parameter", refused)
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        read = count(request.prompt) + 11 + (count(json.dumps(schema, separators=(",", ":"))) if schema else 0)
        if how.window and read > how.window and how.mode != "silent_cut":
            return self._error(400, "context_length_exceeded", f"The maximum context length is {how.window} tokens.")

        text = how.text or self.server.fake._scripts.get((request.model, request.task))
        text = text(request) if callable(text) else text
        said = text or answer(request.task, request.prompt, how.mode)
        text = said if isinstance(said, str) else json.dumps(said, ensure_ascii=False)
        message, finish = {"role": "assistant", "content": TEXTS.get(how.mode, text)}, "stop"
        hidden = HIDDEN_TOKENS if how.mode.endswith("reasoning") else 0
        cap = body.get("max_tokens") or body.get("max_completion_tokens") or math.inf
        if how.mode == "think":
            message["content"] = f'<think>GARBAGE, I might say {{"notes": []}}</think>\n```json\n{text}\n```'
        elif how.mode == "refusal":
            message |= {"content": None, "refusal": "I cannot help with that."}
        elif how.mode == "cut_off" or hidden + count(text) > cap:
            message["content"], finish = "" if hidden else text[: len(text) // 2], "length"
        request.input_tokens = min(read, how.window or read)
        request.output_tokens = min(cap, hidden + count(message["content"] or ""))
        usage = {"prompt_tokens": request.input_tokens, "completion_tokens": request.output_tokens}
        usage["completion_tokens_details"] = {"reasoning_tokens": min(hidden, cap)}
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return self._send(
            200, {"object": "chat.completion", "model": body["model"], "choices": [choice], "usage": usage}
        )

    def _error(self, status, code, message, headers=None):
        self._send(status, {"error": {"message": message, "type": "error", "code": code}}, headers)

    def _send(self, status, payload, headers=None):
        data = (payload if isinstance(payload, str) else json.dumps(payload)).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)


def _refused(body, mode):
    wanted = body.get("response_format", {}).get("type")
    if mode == "reasoning" and "max_tokens" in body:
        return "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'."
    if mode == "reasoning" and "temperature" in body:
        return "Unsupported value: 'temperature' supports only the default (1)."
    if (mode == "no_schema" and wanted == "json_schema") or (mode == "no_json" and wanted):
        return "This response_format type is unavailable now."
    if mode == "no_system_role" and body["messages"][0]["role"] == "system":
        return "System role not supported."
    return None


def main():
    parser = argparse.ArgumentParser(description="A fake OpenAI-compatible model server on 127.0.0.1.")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--mode", choices=sorted(MODES), default="faithful")
    parser.add_argument("--delay", type=float, default=0, help="seconds before each answer")
    options = parser.parse_args()
    with FakeModel(options.port) as fake, contextlib.suppress(KeyboardInterrupt):
        fake.set("*", options.mode, delay=options.delay)
        print(fake.url, flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
