"""A server on loopback, for the length of one run, that passes requests on to the proxy with Foldline's headers.

Most tools have no way to add a header. The door also sees the size of each request, from which the saving is counted.
"""

import asyncio
import secrets
import socket
import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import uvicorn
from starlette.responses import JSONResponse
from starlette.types import Message, Receive, Scope, Send

from foldline_api.proxy.relay import Relay, open_relay
from foldline_cli.stack.network import KEEP_ALIVE_SECONDS, LOOPBACK
from foldline_core.errors import RefusedError


@dataclass
class Tally:
    """What the proxy's answers have said about the requests of this run."""

    requests: int = 0
    tokens: int = 0
    full_tokens: int = 0
    sessions: Counter[str] = field(default_factory=Counter)
    bypassed: Counter[str] = field(default_factory=Counter)

    def add(self, headers: Mapping[bytes, bytes]) -> None:
        if reason := headers.get(b"x-foldline-bypass"):
            self.bypassed[reason.decode()] += 1
        elif tokens := headers.get(b"x-foldline-tokens"):
            self.requests += 1
            self.tokens += int(tokens)
            self.full_tokens += int(headers[b"x-foldline-full-tokens"])
            self.sessions[headers[b"x-foldline-session"].decode()] += 1


class _Door:
    relay: Relay

    def __init__(self, proxy_url: str, headers: Mapping[str, str], tally: Tally) -> None:
        # Other programs on this machine can reach the port, but do not know this path.
        self.prefix = f"/{secrets.token_hex(16)}"
        self._proxy_url, self._tally = proxy_url, tally
        self._headers = [(name.lower().encode(), value.encode()) for name, value in headers.items()]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_and_count(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._tally.add(dict(message["headers"]))
            await send(message)

        path, query, given = scope["raw_path"].decode("latin-1"), scope["query_string"], dict(scope["headers"])
        url = self._proxy_url + path.removeprefix(self.prefix) + (f"?{query.decode('latin-1')}" if query else "")
        try:
            if not path.startswith(f"{self.prefix}/"):
                raise RefusedError(404, "not_found", "This port belongs to one `foldline run`.")
            headers = [*scope["headers"], *(header for header in self._headers if header[0] not in given)]
            await self.relay.forward(scope["method"], url, headers, receive, send_and_count)
        except RefusedError as error:
            await JSONResponse({"code": error.code, "detail": error.detail}, error.status)(scope, receive, send)


@contextmanager
def open_door(proxy_url: str, headers: Mapping[str, str], tally: Tally) -> Iterator[str]:
    """Serve in a thread, and yield the URL that stands for `proxy_url`."""
    door = _Door(proxy_url, headers, tally)
    config = uvicorn.Config(
        door,
        lifespan="off",
        ws="none",
        log_level="critical",
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(config)

    async def serve() -> None:
        async with open_relay() as door.relay:
            await server.serve([listener])

    with socket.create_server((LOOPBACK, 0)) as listener:
        url = f"http://{LOOPBACK}:{listener.getsockname()[1]}{door.prefix}"
        thread = threading.Thread(target=lambda: asyncio.run(serve()), daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()
