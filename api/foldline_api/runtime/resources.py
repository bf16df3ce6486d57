"""What one API process holds open."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncEngine

from foldline_api.runtime.context_cache import ContextCache
from foldline_api.runtime.index_cache import IndexCache
from foldline_api.runtime.read_log import ReadLog
from foldline_api.runtime.waker import Waker
from foldline_core.language.tokens import counter
from foldline_core.profiles import load_profiles
from foldline_core.runtime.job_kinds import Wake
from foldline_core.runtime.settings import Settings
from foldline_core.store.database import open_async_engine, open_engine, snapshot
from foldline_migrations import require_current

P = ParamSpec("P")
T = TypeVar("T")

THREAD_CONNECTIONS = 10
LOOP_CONNECTIONS = 10


@dataclass(frozen=True)
class Runtime:
    settings: Settings
    engine: Engine
    """For routes that run in a thread, which is any that computes or needs a transaction."""
    loop_engine: AsyncEngine
    waker: Waker
    reads: ReadLog
    contexts: ContextCache
    indexes: IndexCache

    def snapshot(self) -> Connection:
        return snapshot(self.engine)

    @contextmanager
    def transaction(self) -> Iterator[tuple[Connection, list[Wake]]]:
        """Gives a connection, and a list for the wake-ups to send once the transaction has committed."""
        wakes: list[Wake] = []
        with self.engine.begin() as connection:
            yield connection, wakes
        self.waker.wake(wakes)

    async def query(self, function: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a short, repeatable store function on the event loop, outside any transaction."""
        async with self.loop_engine.connect() as connection:
            try:
                return await connection.run_sync(function, *args, **kwargs)
            except DBAPIError as error:
                if not error.connection_invalidated:
                    raise
        # The pool's connections died with a server that may be back by now.
        async with self.loop_engine.connect() as connection:
            return await connection.run_sync(function, *args, **kwargs)


@asynccontextmanager
async def open_runtime(settings: Settings) -> AsyncIterator[Runtime]:
    url = settings.require("database_url")
    engine, loop_engine = open_engine(url, THREAD_CONNECTIONS), open_async_engine(url, LOOP_CONNECTIONS)
    try:
        with engine.connect() as connection:
            require_current(connection)
        load_profiles(settings.profiles_dir)
        await asyncio.to_thread(counter(), "The first count loads the vocabulary.")
        with Waker(settings.require("redis_url")) as waker, ReadLog(engine) as reads:
            yield Runtime(
                settings,
                engine,
                loop_engine,
                waker,
                reads,
                ContextCache(),
                IndexCache(settings.search_cache_mb * 2**20),
            )
    finally:
        engine.dispose()
        await loop_engine.dispose()
