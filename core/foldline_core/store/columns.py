"""Column types and definitions that several tables share."""

from typing import Any

import msgspec
from sqlalchemy import BigInteger, Column, DateTime, Dialect, ForeignKey, Integer, Text, TypeDecorator, func

SMALL_PENDING_LIST = {"gin_pending_list_limit": 256}
"""For a GIN index, in kilobytes. Each lookup scans all the entries that are not merged into the index yet."""


class JsonText(TypeDecorator[Any]):
    """A value of the type `shape`, stored as JSON text, because `jsonb` would reorder keys and refuse NUL."""

    impl = Text
    cache_ok = True

    def __init__(self, shape: Any = Any) -> None:
        super().__init__()
        self.shape = shape
        self._decoder = msgspec.json.Decoder(shape)

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else msgspec.json.encode(value).decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else self._decoder.decode(value)


def session_key() -> Column[int]:
    """Return the `session` column, which starts a table's primary key and cascades when the session is deleted."""
    return Column("session", BigInteger, ForeignKey("sessions.pk", ondelete="CASCADE"), primary_key=True)


def counter_column(name: str, comment: str | None = None, kind: type[Integer] = Integer) -> Column[int]:
    """Return a non-null integer column that starts at 0."""
    return Column(name, kind, nullable=False, server_default="0", comment=comment)


def time_column(name: str) -> Column[Any]:
    """Return a non-null timestamp column that defaults to the current time."""
    return Column(name, DateTime(timezone=True), nullable=False, server_default=func.now())
