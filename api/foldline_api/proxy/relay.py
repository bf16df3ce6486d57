"""Forwards one HTTP request and relays its answer, byte for byte and without buffering."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import lru_cache
from urllib.request import getproxies, proxy_bypass

import aiohttp
from starlette.types import Receive, Send
from yarl import URL

from foldline_core.errors import RefusedError
from foldline_core.runtime.hosts import is_loopback

HeaderList = list[tuple[bytes, bytes]]

CONNECT_SECONDS = 30
HEADER_BYTES = 2**16

# These describe one connection, and not the request or the answer (RFC 9110, section 7.6.1).
_HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer transfer-encoding "
    b"upgrade http2-settings".split()
)


@asynccontextmanager
async def open_relay() -> AsyncIterator["Relay"]:
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        # A model may think for any length of time. The caller sets the limit, by hanging up.
        timeout=aiohttp.ClientTimeout(total=None, connect=CONNECT_SECONDS),
        max_field_size=HEADER_BYTES,
    ) as client:
        yield Relay(client)


class Relay:
    def __init__(self, client: aiohttp.ClientSession) -> None:
        self._client = client

    async def forward(self, method: str, url: str, headers: HeaderList, receive: Receive, send: Send) -> None:
        """Send the request with the body that `receive` gives, and the answer to `send`. Redirects are not followed.

        If the caller hangs up, the upstream's connection is closed. Raises RefusedError if no answer comes.
        """
        if any(name == b"upgrade" and value.lower() == b"websocket" for name, value in headers):
            raise RefusedError(426, "websocket_unsupported", "The proxy does not relay WebSockets. Use HTTP.")
        has_body = any(
            name == b"transfer-encoding" or (name == b"content-length" and int(value)) for name, value in headers
        )
        body_read = asyncio.Event()
        if not has_body:
            body_read.set()
        body = _body(receive, body_read) if has_body else None
        exchange = asyncio.create_task(self._exchange(method, URL(url, encoded=True), headers, body, send))
        watch = asyncio.create_task(_hang_up(receive, body_read))
        try:
            await asyncio.wait((exchange, watch), return_when=asyncio.FIRST_COMPLETED)
            if exchange.done():
                exchange.result()
        finally:
            exchange.cancel()
            watch.cancel()

    async def _exchange(
        self, method: str, url: URL, headers: HeaderList, body: AsyncIterator[bytes] | None, send: Send
    ) -> None:
        sent = [
            (name.decode(), value.decode(errors="replace")) for name, value in _end_to_end(headers, b"host", b"expect")
        ]
        try:
            answer = await self._client.request(
                method, url, headers=sent, data=body, allow_redirects=False, proxy=_web_proxy(url.scheme, url.host)
            )
        except (aiohttp.ClientError, TimeoutError) as error:
            # The error's own text may hold the URL, whose query may hold a key.
            detail = (
                f"{url.host_port_subcomponent} gave no answer ({type(error).__name__}). Check that it can be reached."
            )
            raise RefusedError(502, "upstream_unreachable", detail) from None
        async with answer:
            # The server adds its own Date.
            relayed = _end_to_end(((name.lower(), value) for name, value in answer.raw_headers), b"date")
            await send({"type": "http.response.start", "status": answer.status, "headers": relayed})
            try:
                async for piece in answer.content.iter_any():
                    await send({"type": "http.response.body", "body": piece, "more_body": True})
            except aiohttp.ClientError:
                return  # The server then drops the connection, so that the caller sees the answer break off too.
            await send({"type": "http.response.body"})


def _end_to_end(headers: Iterable[tuple[bytes, bytes]], *dropped: bytes) -> HeaderList:
    given = list(headers)
    named = {name.strip() for key, value in given if key == b"connection" for name in value.lower().split(b",")}
    unwanted = _HOP_BY_HOP.union(named, dropped)
    return [(name, value) for name, value in given if name not in unwanted]


async def _body(receive: Receive, read: asyncio.Event) -> AsyncIterator[bytes]:
    while not read.is_set():
        message = await receive()
        if not message.get("more_body"):
            read.set()
        if message["type"] == "http.disconnect":
            raise ConnectionResetError
        yield message.pop("body", b"")


async def _hang_up(receive: Receive, body_read: asyncio.Event) -> None:
    """Return once the caller has closed its connection."""
    await body_read.wait()
    while (await receive())["type"] != "http.disconnect":
        pass


@lru_cache(maxsize=64)
def _web_proxy(scheme: str, host: str) -> str | None:
    """Return the web proxy that HTTPS_PROXY and its relatives name for this host, if any."""
    return None if is_loopback(host) or proxy_bypass(host) else getproxies().get(scheme)
