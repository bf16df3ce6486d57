"""Storing and loading a fold's inserts. A line is deleted with its source, which makes its fold out of date."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, exists, func, or_, select, tuple_
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.exc import IntegrityError

from foldline_core.context.inserts import Insert, Loan
from foldline_core.store.long_term_tables import inserts, loans
from foldline_core.store.sessions import OvertakenError, Session
from foldline_core.store.tables import sessions


class FoldKey(NamedTuple):
    session: int
    room: int
    fold: int


class Loaded(NamedTuple):
    inserts: list[Insert]
    is_whole: bool
    """Whether every line is still there."""


_OF_FOLD = [inserts.c[name] == bindparam(name) for name in FoldKey._fields]
_LOAD = (
    select(*inserts.c["request", "at_seq", "after", "lines"], *loans.c[Loan._fields])
    .select_from(inserts.outerjoin(loans))
    .where(*_OF_FOLD, inserts.c.at_seq.between(bindparam("first"), bindparam("last")))
    .order_by(inserts.c.request, loans.c.position)
)
_COUNT = (
    select(func.count())
    .select_from(inserts.join(loans))
    .where(*_OF_FOLD, inserts.c.request <= bindparam("last_request"))
)


def load(connection: Connection, key: FoldKey, first: int, last: int) -> Loaded:
    """Return the inserts that were made from turn `first` to turn `last`."""
    found: dict[int, Insert] = {}
    expected: dict[int, int] = {}
    for request, at_seq, after, lines, *loan in connection.execute(
        _LOAD, {**key._asdict(), "first": first, "last": last}
    ):
        known, expected[request] = found.get(request, Insert(request, at_seq, after, ())), lines
        found[request] = known._replace(loans=(*known.loans, Loan(*loan))) if loan[0] is not None else known
    return Loaded(list(found.values()), all(len(found[request].loans) == lines for request, lines in expected.items()))


def count_loans(connection: Connection, key: FoldKey, last_request: int) -> int:
    return int(connection.execute(_COUNT, {**key._asdict(), "last_request": last_request}).scalar_one())


def any_lines(connection: Connection, key: FoldKey) -> bool:
    """Return whether the fold has served any insert, even if its lines have gone since."""
    return bool(connection.scalar(select(exists().where(*_OF_FOLD, inserts.c.lines > 0)), key._asdict()))


def store(connection: Connection, key: FoldKey, new: Insert, sources: Iterable[Session]) -> None:
    """Store an insert whose lines were read from `sources`.

    Raises OvertakenError if another reader has stored it, or if the fold or a source has changed since it was read.
    """
    seen = {(each.pk, each.epoch, each.revision) for each in sources}
    unchanged = (
        select(sessions.c.pk).where(tuple_(*sessions.c["pk", "epoch", "revision"]).in_(seen)).order_by(sessions.c.pk)
    )
    if len(connection.execute(unchanged.with_for_update(read=True, key_share=True)).all()) < len(seen):
        raise OvertakenError
    own = {**key._asdict(), "request": new.request}
    try:
        connection.execute(insert(inserts), {**own, "at_seq": new.at_seq, "after": new.after, "lines": len(new.loans)})
        if new.loans:
            connection.execute(
                insert(loans), [{**own, "position": at, **loan._asdict()} for at, loan in enumerate(new.loans)]
            )
    except IntegrityError:
        raise OvertakenError from None


def call_in(connection: Connection, pk: int) -> None:
    """Delete every line that this session has lent or borrowed, after a change to what it may tell or be told."""
    connection.execute(delete(loans).where(or_(loans.c.source == pk, loans.c.session == pk)))
