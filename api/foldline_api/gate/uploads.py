"""Receiving request bodies, with limits on the size of each and on the memory that all of them take together."""

import asyncio
from collections import Counter
from contextlib import ExitStack

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from foldline_core.errors import RefusedError, TooLargeError
from foldline_core.limits import REQUEST_BYTES

SMALL_BYTES = 64 * 2**10
"""Uvicorn buffers this much for any connection, so a body up to this size needs no reservation."""
# These limits and the lanes' capacities were set by hand. Bodies up to this size share the medium lane.
MEDIUM_BYTES = 2**20
QUEUE_SECONDS = 30
"""How long a request waits for space in its lane before it gets a 429."""
UPLOAD_SECONDS = 120
"""How long a body may take to arrive. Without a limit, a stalled client would keep its reservation for ever."""
RETRY_SECONDS = 5


class Lane:
    """A semaphore of `room` bytes for bodies of up to `largest` bytes. One tenant may reserve at most half of it."""

    def __init__(self, largest: int, room: int) -> None:
        self.largest, self._room = largest, room
        self._reserved = Counter[str]()
        self._freed = asyncio.Event()

    async def take(self, tenant: str, size: int, cleanup: ExitStack) -> None:
        """Wait until `size` bytes are free, and reserve them until `cleanup` closes."""
        try:
            async with asyncio.timeout(QUEUE_SECONDS):
                while not self._has_space(tenant, size):
                    self._freed.clear()
                    await self._freed.wait()
        except TimeoutError:
            detail = "body: too many big requests are under way. Try again, with fewer at once."
            raise RefusedError(429, "too_many_uploads", detail, {"Retry-After": str(RETRY_SECONDS)}) from None
        self._reserved[tenant] += size
        cleanup.callback(self._release, tenant, size)

    def _has_space(self, tenant: str, size: int) -> bool:
        return self._reserved.total() + size <= self._room and self._reserved[tenant] + size <= self._room // 2

    def _release(self, tenant: str, size: int) -> None:
        self._reserved -= Counter({tenant: size})
        self._freed.set()


class Uploads:
    def __init__(self) -> None:
        # There are two lanes so that an agent's tool result never waits behind a big import.
        self._medium = Lane(MEDIUM_BYTES, room=32 * MEDIUM_BYTES)
        self._large = Lane(REQUEST_BYTES, room=2 * REQUEST_BYTES)

    async def read(self, receive: Receive, content_length: int | None, tenant: str, cleanup: ExitStack) -> bytes:
        """Read a body, and keep its space reserved until `cleanup` closes.

        Reading pauses until there is space, so TCP backpressure holds the rest at the client. `content_length` is None
        for a chunked body, which reserves a lane's largest size whenever it outgrows its reservation.
        """
        reserved = SMALL_BYTES
        if content_length and content_length > reserved:
            reserved = content_length
            await self._lane(content_length).take(tenant, content_length, cleanup)
        chunks, size, more = [], 0, True
        # A small body reserves nothing, so the usual POST can skip the cost of a timer.
        timeout = None if content_length and content_length <= SMALL_BYTES else UPLOAD_SECONDS
        try:
            async with asyncio.timeout(timeout):
                while more:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise ClientDisconnect
                    chunks.append(message.get("body", b""))
                    size, more = size + len(chunks[-1]), message.get("more_body", False)
                    if size > reserved:
                        lane = self._lane(size)
                        reserved = lane.largest
                        await lane.take(tenant, reserved, cleanup)
        except TimeoutError:
            detail = f"body: it took over {UPLOAD_SECONDS} s to arrive. Post fewer messages at once."
            raise RefusedError(408, "upload_too_slow", detail, {"Connection": "close"}) from None
        return b"".join(chunks)

    def _lane(self, size: int) -> Lane:
        if size > REQUEST_BYTES:
            detail = f"body: it is over {REQUEST_BYTES:,} bytes. Post fewer messages at once."
            raise TooLargeError("request_too_large", detail)
        return self._medium if size <= MEDIUM_BYTES else self._large
