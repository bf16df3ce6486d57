"""Connects the commands that use the database directly, and not through the API."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from foldline_cli.stack import diagnosis
from foldline_core.store.database import open_engine


@contextmanager
def transaction(url: str) -> Iterator[Connection]:
    """Open a transaction. Raises `CommandError` if Postgres is unreachable or its schema is not this release's."""
    diagnosis.schema(url)
    engine = open_engine(url, connections=1)
    try:
        with engine.begin() as connection:
            yield connection
    finally:
        engine.dispose()
