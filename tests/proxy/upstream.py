"""A provider on loopback that speaks the four protocols, refuses what the real one would, and replies from a script."""

import asyncio
import hashlib
import json
import threading
from typing import NamedTuple

from aiohttp import web

from tests.formats import provider_rules
from tests.proxy import replies
from tests.proxy.replies import Reply
from tests.stack import free_port

HISTORY_FIELDS = {"openai": "messages", "responses": "input", "anthropic": "messages", "gemini": "contents"}
ROUTES = {
    "/chat/completions": "openai",
    "/responses": "responses",
    "/messages": "anthropic",
    "enerateContent": "gemini",
}
CHARS_PER_TOKEN = 4


class Received(NamedTuple):
    method: str
    url: str
    headers: dict
    data: bytes
    format: str | None

    @property
    def body(self):
        return json.loads(self.data)

    @property
    def history(self):
        history = self.body[HISTORY_FIELDS[self.format]]
        return [{"role": "user", "content": history}] if isinstance(history, str) else history


def unmarked(value):
    """Return a value without its cache marks, and with each plain text as a block, as a provider's cache sees it."""
    if isinstance(value, list):
        return list(map(unmarked, value))
    if not isinstance(value, dict):
        return value
    if isinstance(value.get("content"), str):
        value = value | {"content": [{"type": "text", "text": value["content"]}]}
    return {key: unmarked(item) for key, item in value.items() if key != "cache_control"}


def signature(prefix):
    """Return the signature of thinking that follows these messages. It is valid after no others."""
    return hashlib.sha256(json.dumps(unmarked(prefix), sort_keys=True).encode()).hexdigest()


def _faults(request):
    history, system = request.history, request.body.get("system")
    yield from provider_rules.faults(request.format, history, system)
    if request.format == "anthropic":
        if request.data.count(b'"cache_control"') > 4:
            yield "too many cache marks"
        for index, message in enumerate(history):
            blocks = message["content"] if isinstance(message["content"], list) else ()
            if any(b["type"] == "thinking" and b["signature"] != signature(history[:index]) for b in blocks):
                yield "thinking under a prefix that it was not signed with"


class Upstream:
    """`script` turns a request into a `Reply`. `handler`, if set, answers every request by itself instead."""

    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.reset()

    def reset(self):
        self.requests, self.refused = [], []
        self.script, self.handler = lambda request: Reply("Noted."), None
        self.is_checked = lambda request: True

    @property
    def env(self):
        return {"FOLDLINE_UPSTREAMS": json.dumps(dict.fromkeys(("openai", "anthropic", "gemini"), self.url))}

    def __enter__(self):
        self.loop = asyncio.new_event_loop()
        self._runner = web.ServerRunner(
            web.Server(self._answer, loop=self.loop, handler_cancellation=True), shutdown_timeout=0.1
        )
        self.loop.run_until_complete(self._runner.setup())
        self.loop.run_until_complete(web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=1024).start())
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self.loop).result()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()

    async def _answer(self, http):
        format = next((name for end, name in ROUTES.items() if http.path.endswith(end)), None)
        headers = {name.lower(): value for name, value in http.headers.items()}
        request = Received(http.method, http.raw_path, headers, await http.content.read(), format)
        self.requests.append(request)
        if self.handler:
            return await self.handler(http)
        if format is None:
            return web.json_response({"error": {"message": "There is no such route."}}, status=404)
        if self.is_checked(request) and (faults := list(_faults(request))):
            self.refused += faults
            return web.json_response({"error": {"type": "invalid_request_error", "message": faults[0]}}, status=400)
        answer = replies.Answer(
            self.script(request),
            number=len(self.requests),
            tokens=len(request.data) // CHARS_PER_TOKEN,
            signature=signature(request.history),
        )
        whole, events = replies.WRITERS[format](answer)
        if not (request.body.get("stream") or ":stream" in http.path):
            return web.json_response(whole)
        named = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
        stream = "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(named, events, strict=True))
        return web.Response(text=stream + "data: [DONE]\n\n" * (format == "openai"), content_type="text/event-stream")
