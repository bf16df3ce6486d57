"""An in-memory cache of sessions' search indexes.

Within an epoch, a session's index only grows, and gets new vectors from `stale_from` on. Each lookup validates the
cached index against the session's row, so API processes never need to notify each other.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from typing import NamedTuple
from weakref import WeakValueDictionary

from foldline_core.search.index import Index, build_index, join_indexes
from foldline_core.store import search
from foldline_core.store.sessions import Session

# A rough allowance for an index's memory beyond its arrays. Without it, tiny indexes could pile up without limit.
OVERHEAD_BYTES = 1_500

ReadPage = Callable[[int, int, int], Awaitable[search.Page]]
"""A function that calls `search.page_back` with a session's primary key, a first turn and a last turn."""


class IndexedRange(NamedTuple):
    """The search index of the turns `first` through `last`."""

    session: Session
    """The row as it was before the index was read."""
    first: int
    last: int
    chunks: Index

    @property
    def size(self) -> int:
        return self.chunks.size + OVERHEAD_BYTES


class IndexCache:
    """An LRU cache of at most `capacity` bytes. It is not thread-safe, so use it from one event loop."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.search_bytes = capacity // 2
        """The most bytes of index that one search covers."""
        self.size = 0
        self._entries: OrderedDict[int, IndexedRange] = OrderedDict()
        self._loading: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def get(self, read: ReadPage, session: Session, last: int | None = None) -> IndexedRange:
        """Return a session's index, or its newest `search_bytes` if it is bigger than that.

        If the index is too big and the search ends at an earlier turn `last`, return the part that ends there instead.
        That part is not cached.
        """
        async with self._loading.setdefault(session.pk, asyncio.Lock()):
            indexed = self._entries.get(session.pk)
            if indexed and indexed.session.stale_from not in (0, session.stale_from):
                final = indexed.session.stale_from - 1
                kept = indexed._replace(last=min(indexed.last, final), chunks=indexed.chunks.before(final + 1))
                indexed = kept if final >= indexed.first else None
            if indexed is None or (indexed.session.epoch, indexed.session.embedder) != (
                session.epoch,
                session.embedder,
            ):
                indexed = await self._load(read, session, session.indexed_through, None)
            elif indexed.last < session.indexed_through:
                indexed = await self._load(read, session, session.indexed_through, indexed)
            self._put(session.pk, indexed)
            if indexed.first > 1 and last is not None and last < indexed.last:
                return await self._load(read, session, last, None)
            return indexed

    async def _load(self, read: ReadPage, session: Session, last: int, older: IndexedRange | None) -> IndexedRange:
        """Load the index backwards from the turn `last`, until it is complete, is too big or meets `older`."""
        parts: list[Index] = []
        first, oldest_needed, size = last + 1, older.last + 1 if older else 1, 0
        while first > oldest_needed and size <= self.search_bytes:
            first, entries = await read(session.pk, oldest_needed, first - 1)
            parts.append(await asyncio.to_thread(build_index, entries))
            size += parts[-1].size
        if older and first == oldest_needed:
            first = older.first
            parts.append(older.chunks)
        whole = await asyncio.to_thread(join_indexes, parts[::-1] or [build_index([])])
        if whole.size <= self.search_bytes:
            return IndexedRange(session, first, last, whole)
        newest = await asyncio.to_thread(whole.newest, self.search_bytes)
        return IndexedRange(session, int(newest.rows["seq"].min(initial=last + 1)), last, newest)

    def _put(self, pk: int, indexed: IndexedRange) -> None:
        replaced = self._entries.pop(pk, None)
        self._entries[pk] = indexed
        self.size += indexed.size - (replaced.size if replaced else 0)
        while self.size > self.capacity:
            self.size -= self._entries.popitem(last=False)[1].size
