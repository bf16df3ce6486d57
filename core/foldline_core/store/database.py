"""Connections to Postgres. Store functions take a plain `Connection`; the API reaches them through `run_sync`."""

from typing import TYPE_CHECKING, Any

import psycopg
from psycopg.pq import TransactionStatus
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url, select
from sqlalchemy.exc import ArgumentError

from foldline_core.errors import InvalidError
from foldline_core.store.watchdog import SILENCE_SECONDS, Watchdog

if TYPE_CHECKING:
    from sqlalchemy.ext.asyncio import AsyncEngine

STATEMENT_SECONDS = 60
POOL_WAIT_SECONDS = 10
KEEPALIVE_SECONDS = 30


class _KeepsStatements(psycopg.Connection[Any]):
    """psycopg forgets its prepared statements at each rollback, which is how every read ends.

    That guards against a schema change being rolled back. Here it would have Postgres plan each query anew.
    """

    def rollback(self) -> None:
        if self.pgconn.transaction_status == TransactionStatus.INTRANS:
            self.pgconn.exec_(b"ROLLBACK")
        super().rollback()


def driver_url(url: str) -> URL:
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        parsed = None
    if parsed is None or parsed.get_backend_name() not in ("postgres", "postgresql"):
        raise InvalidError("bad_setting", "FOLDLINE_DATABASE_URL must look like postgresql://user:password@host/name.")
    return parsed.set(drivername="postgresql+psycopg")


def _options(url: URL, connections: int, **settings: object) -> dict[str, Any]:
    settings = {
        "statement_timeout": STATEMENT_SECONDS * 1000,
        "idle_in_transaction_session_timeout": STATEMENT_SECONDS * 1000,
        "TimeZone": "UTC",
        # Compiling costs more than any of these short queries takes to run.
        "jit": "off",
        # A plan is kept, and one that scans a table that was small at the time is ruinous once it has grown.
        "enable_seqscan": "off",
        **settings,
    }
    options = [*(f"-c {name}={value}" for name, value in settings.items()), *url.normalized_query.get("options", ())]
    return {
        "pool_size": connections,
        "max_overflow": 0,
        "pool_timeout": POOL_WAIT_SECONDS,
        "pool_use_lifo": True,
        # Errors reach the logs, and parameters hold users' text.
        "hide_parameters": True,
        "connect_args": {
            "connect_timeout": SILENCE_SECONDS,
            "keepalives_idle": KEEPALIVE_SECONDS,
            "tcp_user_timeout": KEEPALIVE_SECONDS * 1000,
            "client_encoding": "utf8",
            "options": " ".join(options),
        },
    }


def ping(connection: Connection) -> None:
    connection.execute(select(1))


def snapshot(engine: Engine) -> Connection:
    """A connection whose queries all see the database as it was at the first of them."""
    return engine.connect().execution_options(isolation_level="REPEATABLE READ")


def without_transaction(engine: Engine) -> Connection:
    """Each statement commits by itself, which saves two round trips."""
    return engine.connect().execution_options(isolation_level="AUTOCOMMIT")


def open_engine(url: str, connections: int = 8, **settings: object) -> Engine:
    """`settings` are Postgres's own, for each connection."""
    parsed = driver_url(url)
    engine = create_engine(parsed, **_options(parsed, connections, **settings))
    Watchdog(engine).start()
    event.listen(engine, "do_connect", lambda _, __, args, params: _KeepsStatements.connect(*args, **params))
    return engine


def open_async_engine(url: str, connections: int) -> "AsyncEngine":
    """Each statement commits by itself."""
    from sqlalchemy.ext.asyncio import create_async_engine  # It brings in the ORM, which no worker needs.

    parsed = driver_url(url)
    engine = create_async_engine(
        parsed, isolation_level="AUTOCOMMIT", skip_autocommit_rollback=True, **_options(parsed, connections)
    )
    Watchdog(engine.sync_engine).start()
    return engine
