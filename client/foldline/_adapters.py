"""What the framework adapters share."""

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
from foldline._wire import AsyncWire, BlockingWire
from foldline.types import Format

log = logging.getLogger("foldline")


class Link:
    """Sessions of either kind from a client of either kind: a framework runs one agent both ways."""

    def __init__(self, client: Foldline | AsyncFoldline | None, format: Format) -> None:
        client = client or _shared(os.environ.get("FOLDLINE_URL"), os.environ.get("FOLDLINE_API_KEY"))
        self._connection: Connection = client._wire.connection
        self._format: Format = format

    def blocking(self, id: str) -> Session:
        return Session(BlockingWire(self._connection), id, self._format)

    def awaiting(self, id: str) -> AsyncSession:
        return AsyncSession(AsyncWire(self._connection), id, self._format)


@functools.lru_cache(maxsize=8)
def _shared(*_settings: str | None) -> Foldline:
    """Adapters are often made anew for each request, and connections should outlast them."""
    return Foldline()


def chosen_tools(tools: bool | Iterable[str]) -> frozenset[str]:
    if isinstance(tools, bool):
        return frozenset(TOOL_NAMES if tools else ())
    names = frozenset([tools] if isinstance(tools, str) else tools)
    for name in names:
        require_tool(name)
    return names


@contextmanager
def keeping_the_reply() -> Iterator[None]:
    """A reply that was paid for is not lost because it could not be stored. The next step stores it, or raises."""
    try:
        yield
    except FoldlineError as error:
        log.warning("The last reply is not stored yet: %s", error)
