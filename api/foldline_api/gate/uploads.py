"""Receiving bodies: each within the size limit, and all of them together within a bound on memory."""

import asyncio
from collections import Counter
from contextlib import ExitStack

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from foldline_core.errors import RefusedError, TooLargeError
from foldline_core.limits import REQUEST_BYTES

SMALL_BYTES = 64 * 2**10
"""The server buffers this much for any connection, so a body of this size needs no room."""
MEDIUM_BYTES = 2**20
QUEUE_SECONDS = 30
UPLOAD_SECONDS = 120
RETRY_SECONDS = 5


class Lane:
    """Room for bodies of up to `largest` bytes. One tenant may fill half of it."""

    def __init__(self, largest: int, room: int) -> None:
        self.largest, self._room = largest, room
        self._held = Counter[str]()
        self._freed = asyncio.Event()

    async def take(self, tenant: str, size: int, held: ExitStack) -> None:
        try:
            async with asyncio.timeout(QUEUE_SECONDS):
                while self._held.total() + size > self._room or self._held[tenant] + size > self._room // 2:
                    self._freed.clear()
                    await self._freed.wait()
        except TimeoutError:
            detail = "body: too many big requests are under way. Try again, with fewer at once."
            raise RefusedError(429, "too_many_uploads", detail, {"Retry-After": str(RETRY_SECONDS)}) from None
        self._held[tenant] += size
        held.callback(self._give_back, tenant, size)

    def _give_back(self, tenant: str, size: int) -> None:
        self._held -= Counter({tenant: size})
        self._freed.set()


class Uploads:
    def __init__(self) -> None:
        # Apart, so that an agent's tool result never queues behind an import.
        self._medium = Lane(MEDIUM_BYTES, room=32 * MEDIUM_BYTES)
        self._large = Lane(REQUEST_BYTES, room=2 * REQUEST_BYTES)

    async def read(self, receive: Receive, declared: int | None, tenant: str, held: ExitStack) -> bytes:
        """The body, whose room stays taken until `held` closes. Until there is room, it stays with its sender."""
        allowed = SMALL_BYTES
        if declared and declared > allowed:
            allowed = declared
            await self._lane(declared).take(tenant, declared, held)
        chunks, size, more = [], 0, True
        # A small body keeps no one waiting, so the usual POST is spared the timer.
        patience = None if declared and declared <= SMALL_BYTES else UPLOAD_SECONDS
        try:
            async with asyncio.timeout(patience):
                while more:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise ClientDisconnect
                    chunks.append(message.get("body", b""))
                    size, more = size + len(chunks[-1]), message.get("more_body", False)
                    if size > allowed:
                        lane = self._lane(size)
                        allowed = lane.largest
                        await lane.take(tenant, allowed, held)
        except TimeoutError:
            detail = f"body: it took over {UPLOAD_SECONDS} s to arrive. Post fewer messages at once."
            raise RefusedError(408, "upload_too_slow", detail, {"Connection": "close"}) from None
        return b"".join(chunks)

    def _lane(self, size: int) -> Lane:
        if size > REQUEST_BYTES:
            detail = f"body: it is over {REQUEST_BYTES:,} bytes. Post fewer messages at once."
            raise TooLargeError("request_too_large", detail)
        return self._medium if size <= MEDIUM_BYTES else self._large
