"""The turns at which topics start. The archives of finished topics are not here, but in a version's memory."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Boolean, Connection, Integer, bindparam, func, select, update
from sqlalchemy.dialects.postgresql import insert

from foldline_core.store.tables import topics


class Start(NamedTuple):
    """A row of `topics`: a turn at which a topic may start. The table's declaration explains the fields."""

    first: int
    title: str
    probability: float
    starts: bool
    doubtful: bool
    seen_through: int


_OPEN_AT = select(func.max(topics.c.first)).where(
    topics.c.session == bindparam("pk"), topics.c.first <= bindparam("seq"), topics.c.starts
)

_SINCE = (
    select(*(topics.c[name] for name in Start._fields))
    .where(topics.c.session == bindparam("pk"), topics.c.first >= bindparam("seq"))
    .where(topics.c.starts | (topics.c.doubtful & bindparam("with_doubts", type_=Boolean)))
    .order_by(topics.c.first)
    .limit(bindparam("most", type_=Integer))
)
_ADD = insert(topics).on_conflict_do_update(
    index_elements=topics.primary_key, set_={name: insert(topics).excluded[name] for name in Start._fields[1:]}
)


def add(connection: Connection, pk: int, starts: Sequence[Start]) -> None:
    """Store topic starts, replacing any that are already stored for the same turns."""
    if starts:
        connection.execute(_ADD, [{"session": pk, **start._asdict()} for start in starts])


def since(connection: Connection, pk: int, first: int, *, limit: int, with_doubts: bool = False) -> list[Start]:
    """Return the topic starts from turn `first` on, in order.

    `with_doubts` adds the candidates that were judged not to start a topic but still await a model's confirmation.
    """
    rows = connection.execute(_SINCE, {"pk": pk, "seq": first, "with_doubts": with_doubts, "most": limit})
    return [Start._make(row) for row in rows]


def open_at(connection: Connection, pk: int, seq: int) -> int:
    """Return the first turn of the topic that turn `seq` belongs to."""
    return connection.scalar(_OPEN_AT, {"pk": pk, "seq": seq}) or 1


def settle(connection: Connection, pk: int, first: int, *, starts: bool) -> None:
    """Store a model's decision on whether a topic starts at turn `first`. Does nothing unless that was in doubt."""
    doubt = (topics.c.session == pk, topics.c.first == first, topics.c.doubtful)
    connection.execute(update(topics).where(*doubt).values(starts=starts, doubtful=False))
