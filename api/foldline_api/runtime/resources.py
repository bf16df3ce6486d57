"""Opening and closing the connections, caches and threads of one API process."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncEngine

from foldline_api.runtime.context_cache import ContextCache
from foldline_api.runtime.history_cache import HistoryCache
from foldline_api.runtime.index_cache import IndexCache
from foldline_api.runtime.read_log import ReadLog
from foldline_api.runtime.waker import Waker
from foldline_core.embedders import open_embedder
from foldline_core.language.tokens import counter
from foldline_core.profiles import load_profiles
from foldline_core.runtime.job_kinds import Wake
from foldline_core.runtime.settings import Settings
from foldline_core.search.embedding import Embedder
from foldline_core.store.database import open_async_engine, open_engine, snapshot
from foldline_core.store.disk import DiskWatch
from foldline_migrations import require_current

P = ParamSpec("P")
T = TypeVar("T")

# The sizes of the two connection pools, set by hand. They count against Postgres's `max_connections` once for each API
# process.
THREAD_CONNECTIONS = 10
LOOP_CONNECTIONS = 10
BULK_CONNECTIONS = 2


@dataclass(frozen=True)
class Runtime:
    """The resources that all requests of one API process share."""

    settings: Settings
    engine: Engine
    """The engine for code that runs in a thread: anything that computes much or needs a transaction."""
    loop_engine: AsyncEngine
    """The engine for short queries on the event loop, which avoid the cost of a thread."""
    waker: Waker
    reads: ReadLog
    contexts: ContextCache
    indexes: IndexCache
    histories: HistoryCache
    embedder: Embedder
    disk: DiskWatch
    bulk_work: asyncio.Semaphore
    """A place for an export or an import, each of which holds a connection for long."""

    def snapshot(self) -> Connection:
        """Return a connection whose queries all see the database at the same moment."""
        return snapshot(self.engine)

    @contextmanager
    def transaction(self) -> Iterator[tuple[Connection, list[Wake]]]:
        """Yield a connection in a transaction, and a list for the wake-ups to send once it has committed."""
        wakes: list[Wake] = []
        with self.engine.begin() as connection:
            yield connection, wakes
        self.waker.wake(wakes)

    async def query(self, function: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a short store function on the event loop, outside any transaction.

        The function must be safe to repeat, because it is retried once if its connection turns out to be dead.
        """
        async with self.loop_engine.connect() as connection:
            try:
                return await connection.run_sync(function, *args, **kwargs)
            except DBAPIError as error:
                if not error.connection_invalidated:
                    raise
        # After a restart of Postgres the pooled connections are dead, but a new one may work.
        async with self.loop_engine.connect() as connection:
            return await connection.run_sync(function, *args, **kwargs)


@asynccontextmanager
async def open_runtime(settings: Settings) -> AsyncIterator[Runtime]:
    """Open the runtime. An outdated schema or a faulty profile fails here, before any request is served."""
    url = settings.require("database_url")
    engine, loop_engine = open_engine(url, THREAD_CONNECTIONS), open_async_engine(url, LOOP_CONNECTIONS)
    try:
        with engine.connect() as connection:
            require_current(connection)
        load_profiles(settings.profiles_dir)
        await asyncio.to_thread(counter(), "The first count loads the vocabulary.")
        embedder = open_embedder(settings)
        if settings.embedder != "english" and not settings.embeddings_model:
            embedder.embed_query("The first query starts to load the model.")
        with Waker(settings.require("redis_url")) as waker, ReadLog(engine) as reads:
            yield Runtime(
                settings=settings,
                engine=engine,
                loop_engine=loop_engine,
                waker=waker,
                reads=reads,
                contexts=ContextCache(),
                indexes=IndexCache(settings.search_cache_mb * 2**20),
                histories=HistoryCache(engine),
                embedder=embedder,
                disk=DiskWatch(engine, loop_engine.sync_engine),
                bulk_work=asyncio.Semaphore(BULK_CONNECTIONS),
            )
    finally:
        engine.dispose()
        await loop_engine.dispose()
