"""Code shared by the adapters for LangChain, the OpenAI Agents SDK and Pydantic AI."""

import functools
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from foldline._client import AsyncFoldline, Foldline
from foldline._connection import Connection
from foldline._errors import FoldlineError
from foldline._session import AsyncSession, Session
from foldline._tools import TOOL_NAMES, require_tool
from foldline._transport import AsyncTransport, BlockingTransport
from foldline.types import Format

log = logging.getLogger("foldline")


class SessionFactory:
    """Makes both blocking and asyncio sessions from either kind of client.

    An adapter needs both, because a framework can run the same agent synchronously or asynchronously.
    """

    def __init__(self, client: Foldline | AsyncFoldline | None, format: Format) -> None:
        client = client or _default_client(os.environ.get("FOLDLINE_URL"), os.environ.get("FOLDLINE_API_KEY"))
        self._connection: Connection = client._transport.connection
        self._format: Format = format

    def blocking(self, id: str) -> Session:
        return Session(BlockingTransport(self._connection), id, self._format)

    def asynchronous(self, id: str) -> AsyncSession:
        return AsyncSession(AsyncTransport(self._connection), id, self._format)


@functools.lru_cache(maxsize=8)
def _default_client(*_settings: str | None) -> Foldline:
    """Return a shared client for the given values of FOLDLINE_URL and FOLDLINE_API_KEY, which are only the cache key.

    Applications often make a new adapter for each request. Sharing the client lets them reuse its connections.
    """
    return Foldline()


def chosen_tools(tools: bool | Iterable[str]) -> frozenset[str]:
    """Return the tool names that an adapter's `tools` argument selects. Raises if a name is unknown."""
    if isinstance(tools, bool):
        return frozenset(TOOL_NAMES if tools else ())
    names = frozenset([tools] if isinstance(tools, str) else tools)
    for name in names:
        require_tool(name)
    return names


@contextmanager
def log_sync_failure() -> Iterator[None]:
    """Log and suppress a failure to store a run's final reply, so that the caller still gets that reply.

    The next step posts the reply again, and raises if that fails too.
    """
    try:
        yield
    except FoldlineError as error:
        log.warning("The last reply is not stored yet: %s", error)
