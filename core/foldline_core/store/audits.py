"""Audits, the passages that they covered, and the spans that an earlier release left to be redone."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from foldline_core.memory.findings import Finding
from foldline_core.passages import Passage
from foldline_core.store.audit_tables import audits, passages, stopgaps
from foldline_core.store.sessions import Session


class Audit(NamedTuple):
    """A row of `audits`, less what the store fills in."""

    from_seq: int
    through_seq: int
    version: int
    repair: int
    author: str
    compared_through: int
    input_tokens: int
    output_tokens: int
    findings: Sequence[Finding]


class Recorded(NamedTuple):
    number: int
    created_at: datetime
    audit: Audit


_OWN = audits.c.session == bindparam("pk")
_ADD = insert(audits).values(
    number=select(func.coalesce(func.max(audits.c.number), 0) + 1).where(_OWN).scalar_subquery()
)
_COMPARED = select(audits.c.compared_through).where(_OWN).order_by(audits.c.number.desc()).limit(1)
_STOPGAP = select(func.min(stopgaps.c.first), func.max(stopgaps.c.last)).where(stopgaps.c.session == bindparam("pk"))


def add(connection: Connection, pk: int, audit: Audit) -> None:
    """The caller holds the session's lock."""
    serious = sum(finding.serious for finding in audit.findings)
    connection.execute(_ADD, {"pk": pk, "session": pk, "serious": serious, **audit._asdict()})


def page(connection: Connection, pk: int, *, after: int, limit: int) -> list[Recorded]:
    query = select(audits.c.number, audits.c.created_at, *(audits.c[name] for name in Audit._fields))
    query = query.where(audits.c.session == pk, audits.c.number > after).order_by(audits.c.number).limit(limit)
    return [Recorded(number, created_at, Audit._make(rest)) for number, created_at, *rest in connection.execute(query)]


def compared_through(connection: Connection, session: Session) -> int:
    """How far the strong tier has audited. It may lag behind the local tier, and goes back when that does."""
    return min(connection.scalar(_COMPARED, {"pk": session.pk}) or 0, session.audited_through)


def passages_through(connection: Connection, pk: int) -> int:
    """The passages cover the turns up to here, without a gap."""
    return connection.scalar(select(func.max(passages.c.last)).where(passages.c.session == pk)) or 0


def add_passages(connection: Connection, pk: int, read: Sequence[Passage]) -> None:
    """The caller holds the session's lock. If a job ran twice, the first reading is kept."""
    if read[0].first == passages_through(connection, pk) + 1:
        connection.execute(insert(passages), [{"session": pk, "last": each.last, "passage": each} for each in read])


def passages_over(connection: Connection, pk: int, first: int, last: int) -> list[Passage]:
    """Those that hold any of these turns, in order."""
    own = passages.c.session == pk
    end = select(func.min(passages.c.last)).where(own, passages.c.last >= last).correlate(None).scalar_subquery()
    query = select(passages.c.passage).where(own, passages.c.last.between(first, func.coalesce(end, last)))
    return list(connection.scalars(query.order_by(passages.c.last)))


def forget_passages(connection: Connection, pk: int) -> None:
    connection.execute(delete(passages).where(passages.c.session == pk))


def sound_through(connection: Connection, session: Session, version: int) -> int:
    """How far `version` has passed its audits: not over a span that only a later version put right."""
    repaired = select(func.min(audits.c.from_seq)).where(audits.c.session == session.pk, audits.c.repair > version)
    return min(session.audited_through, (connection.scalar(repaired) or session.audited_through + 1) - 1)


def stopgap(connection: Connection, session: Session) -> range:
    """The folded turns that an earlier release left waiting for a model."""
    first, last = connection.execute(_STOPGAP, {"pk": session.pk}).one()
    return range(first, last + 1) if first else range(0)


def end_stopgaps(connection: Connection, pk: int, *, through: int) -> None:
    own = stopgaps.c.session == pk
    connection.execute(delete(stopgaps).where(own, stopgaps.c.last <= through))
    connection.execute(update(stopgaps).where(own, stopgaps.c.first <= through).values(first=through + 1))


def drop_stopgaps(connection: Connection, pk: int, *, after: int) -> None:
    """For when the fold line goes back."""
    connection.execute(delete(stopgaps).where(stopgaps.c.session == pk, stopgaps.c.last > after))
