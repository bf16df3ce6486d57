"""Connections to Postgres. Store functions take a plain `Connection`; the API reaches them through `run_sync`."""

from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, make_url, select
from sqlalchemy.exc import ArgumentError
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from foldline_core.errors import InvalidError

CONNECT_SECONDS = 3
STATEMENT_SECONDS = 60
POOL_WAIT_SECONDS = 10


def driver_url(url: str) -> URL:
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        parsed = None
    if parsed is None or parsed.get_backend_name() not in ("postgres", "postgresql"):
        raise InvalidError("bad_setting", "FOLDLINE_DATABASE_URL must look like postgresql://user:password@host/name.")
    return parsed.set(drivername="postgresql+psycopg")


def _options(connections: int) -> dict[str, Any]:
    limits = {
        "statement_timeout": STATEMENT_SECONDS * 1000,
        "idle_in_transaction_session_timeout": STATEMENT_SECONDS * 1000,
        "TimeZone": "UTC",
        # Compiling costs more than any of these short queries takes to run.
        "jit": "off",
    }
    return {
        "pool_size": connections,
        "max_overflow": 0,
        "pool_timeout": POOL_WAIT_SECONDS,
        "pool_use_lifo": True,
        # Errors reach the logs, and parameters hold users' text.
        "hide_parameters": True,
        "connect_args": {
            "connect_timeout": CONNECT_SECONDS,
            "client_encoding": "utf8",
            "options": " ".join(f"-c {name}={value}" for name, value in limits.items()),
        },
    }


def ping(connection: Connection) -> None:
    connection.execute(select(1))


def snapshot(engine: Engine) -> Connection:
    """A connection whose queries all see the database as it was at the first of them."""
    return engine.connect().execution_options(isolation_level="REPEATABLE READ")


def open_engine(url: str, connections: int = 8) -> Engine:
    return create_engine(driver_url(url), pool_pre_ping=True, **_options(connections))


def open_async_engine(url: str, connections: int) -> AsyncEngine:
    """Each statement commits by itself, which saves a request two round trips."""
    options = {"isolation_level": "AUTOCOMMIT", "skip_autocommit_rollback": True, **_options(connections)}
    return create_async_engine(driver_url(url), **options)
