"""Where topics start. Their archives are in the versions."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select, update
from sqlalchemy.dialects.postgresql import insert

from foldline_core.store.tables import topics


class Start(NamedTuple):
    """A row of `topics`, whose columns say what the fields mean."""

    first: int
    title: str
    probability: float
    starts: bool
    doubtful: bool
    seen_through: int


_OPEN_AT = select(func.max(topics.c.first)).where(
    topics.c.session == bindparam("pk"), topics.c.first <= bindparam("seq"), topics.c.starts
)


def add(connection: Connection, pk: int, starts: Sequence[Start]) -> None:
    if starts:
        added = insert(topics)
        newer = {name: added.excluded[name] for name in Start._fields[1:]}
        upsert = added.on_conflict_do_update(index_elements=[topics.c.session, topics.c.first], set_=newer)
        connection.execute(upsert, [{"session": pk, **start._asdict()} for start in starts])


def since(connection: Connection, pk: int, first: int, *, limit: int, with_doubts: bool = False) -> list[Start]:
    """The topics that start at `first` or later; `with_doubts`, also those that a model may yet find to start."""
    query = select(*(topics.c[name] for name in Start._fields)).where(
        topics.c.session == pk,
        topics.c.first >= first,
        topics.c.starts | topics.c.doubtful if with_doubts else topics.c.starts,
    )
    return [Start._make(row) for row in connection.execute(query.order_by(topics.c.first).limit(limit))]


def open_at(connection: Connection, pk: int, seq: int) -> int:
    """The first turn of the topic that `seq` belongs to."""
    return connection.scalar(_OPEN_AT, {"pk": pk, "seq": seq}) or 1


def settle(connection: Connection, pk: int, first: int, *, starts: bool) -> None:
    doubt = (topics.c.session == pk, topics.c.first == first, topics.c.doubtful)
    connection.execute(update(topics).where(*doubt).values(starts=starts, doubtful=False))
