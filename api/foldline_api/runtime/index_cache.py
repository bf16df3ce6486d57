"""Sessions' indexes, kept in memory between searches.

Within an epoch a session's chunks are only ever added to, and each request reads the epoch and `indexed_through`
afresh. So a kept index is checked on every use and API processes need not tell each other anything.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from typing import NamedTuple
from weakref import WeakValueDictionary

from foldline_core.search.index import Index, build_index, join_indexes
from foldline_core.store import search
from foldline_core.store.sessions import Session

# What an index costs besides its arrays, so that many tiny ones are bounded too.
OVERHEAD_BYTES = 1_500

ReadPage = Callable[[int, int, int], Awaitable[search.Page]]
"""`search.page_back`, on a connection of its own."""


class Span(NamedTuple):
    """The index of the turns `first` to `last`."""

    epoch: int
    first: int
    last: int
    chunks: Index

    @property
    def size(self) -> int:
        return self.chunks.size + OVERHEAD_BYTES


class IndexCache:
    """Holds at most `capacity` bytes and drops the least recently searched. It belongs to one event loop."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.search_bytes = capacity // 2
        self.size = 0
        self._kept: OrderedDict[int, Span] = OrderedDict()
        self._loading: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def get(self, read: ReadPage, session: Session, last: int | None = None) -> Span:
        """The newest `search_bytes` of a session's index. If that is not all of it, they end at turn `last`."""
        async with self._loading.setdefault(session.pk, asyncio.Lock()):
            span = self._kept.get(session.pk)
            if span is None or span.epoch != session.epoch:
                span = await self._load(read, session, session.indexed_through, None)
            elif span.last < session.indexed_through:
                span = await self._load(read, session, session.indexed_through, span)
            self._keep(session.pk, span)
            if span.first > 1 and last is not None and last < span.last:
                return await self._load(read, session, last, None)
            return span

    async def _load(self, read: ReadPage, session: Session, last: int, older: Span | None) -> Span:
        parts: list[Index] = []
        first, floor, size = last + 1, older.last + 1 if older else 1, 0
        while first > floor and size <= self.search_bytes:
            first, entries = await read(session.pk, floor, first - 1)
            parts.append(await asyncio.to_thread(build_index, entries))
            size += parts[-1].size
        if older and first == floor:
            first = older.first
            parts.append(older.chunks)
        whole = await asyncio.to_thread(join_indexes, parts[::-1] or [build_index([])])
        if whole.size <= self.search_bytes:
            return Span(session.epoch, first, last, whole)
        newest = await asyncio.to_thread(whole.newest, self.search_bytes)
        return Span(session.epoch, int(newest.rows["seq"].min(initial=last + 1)), last, newest)

    def _keep(self, pk: int, span: Span) -> None:
        replaced = self._kept.pop(pk, None)
        self._kept[pk] = span
        self.size += span.size - (replaced.size if replaced else 0)
        while self.size > self.capacity:
            self.size -= self._kept.popitem(last=False)[1].size
