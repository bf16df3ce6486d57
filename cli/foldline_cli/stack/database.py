"""The database, for the commands that work on it directly."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from foldline_cli.stack import diagnosis
from foldline_core.store.database import open_engine


@contextmanager
def transaction(url: str) -> Iterator[Connection]:
    """Fails in one line if Postgres does not answer, or its schema is not this release's."""
    diagnosis.schema(url)
    engine = open_engine(url, connections=1)
    try:
        with engine.begin() as connection:
            yield connection
    finally:
        engine.dispose()
