"""Engines and connections for Postgres.

Store functions take a synchronous `Connection`. The API's async code calls them through `run_sync`.
"""

from typing import TYPE_CHECKING, Any

import psycopg
from psycopg.pq import TransactionStatus
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from foldline_core.errors import InvalidError
from foldline_core.store.watchdog import SILENCE_SECONDS, Watchdog

if TYPE_CHECKING:
    from sqlalchemy.ext.asyncio import AsyncEngine

# These timeouts were set by hand. Lower ones fail requests that are only slow; higher ones prolong an outage.
STATEMENT_SECONDS = 60
"""The longest that a statement may run, or a transaction may sit idle."""
POOL_WAIT_SECONDS = 10
"""The longest that a caller waits for a free connection."""
KEEPALIVE_SECONDS = 30
"""The idle time before a TCP keepalive, and the longest that sent data may go unacknowledged."""


class _StatementKeepingConnection(psycopg.Connection[Any]):
    """A connection whose prepared statements survive a rollback.

    psycopg discards them at each rollback, in case a schema change was undone. Every read here ends with a rollback, so
    Postgres would have to plan each query again.
    """

    def rollback(self) -> None:
        # Roll back through libpq, so that psycopg finds no open transaction and keeps its statements.
        if self.pgconn.transaction_status == TransactionStatus.INTRANS:
            self.pgconn.exec_(b"ROLLBACK")
        super().rollback()


def driver_url(url: str) -> URL:
    """Return the URL with psycopg as its driver. Raises InvalidError if it is not a Postgres URL."""
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        parsed = None
    if parsed is None or parsed.get_backend_name() not in ("postgres", "postgresql"):
        raise InvalidError("bad_setting", "FOLDLINE_DATABASE_URL must look like postgresql://user:password@host/name.")
    return parsed.set(drivername="postgresql+psycopg")


def _engine_options(url: URL, connections: int, **settings: object) -> dict[str, Any]:
    settings = {
        "statement_timeout": STATEMENT_SECONDS * 1000,
        "idle_in_transaction_session_timeout": STATEMENT_SECONDS * 1000,
        "TimeZone": "UTC",
        # JIT compilation takes longer than any of these short queries does.
        "jit": "off",
        # Plans are cached, and a sequential scan that was planned for a small table is very slow once it grows.
        "enable_seqscan": "off",
        # A search in one knowledge base goes on until it has enough passages. pgvector ignores this before 0.8.
        "hnsw.iterative_scan": "relaxed_order",
        **settings,
    }
    options = [*(f"-c {name}={value}" for name, value in settings.items()), *url.normalized_query.get("options", ())]
    return {
        "pool_size": connections,
        "max_overflow": 0,
        "pool_timeout": POOL_WAIT_SECONDS,
        "pool_use_lifo": True,
        # Database errors are logged, and a query's parameters may hold users' text.
        "hide_parameters": True,
        "connect_args": {
            "connect_timeout": SILENCE_SECONDS,
            "keepalives_idle": KEEPALIVE_SECONDS,
            "tcp_user_timeout": KEEPALIVE_SECONDS * 1000,
            "client_encoding": "utf8",
            "options": " ".join(options),
        },
    }


def snapshot(engine: Engine) -> Connection:
    """Return a connection whose queries all see the database as it was when the first one ran."""
    return engine.connect().execution_options(isolation_level="REPEATABLE READ")


def without_transaction(engine: Engine) -> Connection:
    """Return a connection in autocommit mode, which saves the round trips for BEGIN and COMMIT."""
    return engine.connect().execution_options(isolation_level="AUTOCOMMIT")


def open_engine(url: str, connections: int = 8, **settings: object) -> Engine:
    """Create a pooled engine with a watchdog. `settings` are Postgres parameters to set on each connection."""
    parsed = driver_url(url)
    engine = create_engine(parsed, **_engine_options(parsed, connections, **settings))
    Watchdog(engine).start()
    event.listen(engine, "do_connect", lambda _, __, args, params: _StatementKeepingConnection.connect(*args, **params))
    return engine


def open_async_engine(url: str, connections: int) -> "AsyncEngine":
    """Create a pooled async engine, in autocommit mode, with a watchdog."""
    # This is imported late because it loads the ORM, which the workers do not need.
    from sqlalchemy.ext.asyncio import create_async_engine

    parsed = driver_url(url)
    engine = create_async_engine(
        parsed, isolation_level="AUTOCOMMIT", skip_autocommit_rollback=True, **_engine_options(parsed, connections)
    )
    Watchdog(engine.sync_engine).start()
    return engine
