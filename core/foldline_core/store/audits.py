"""Audits, and the spans of turns that the strong tier has audited and titled."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, insert, select

from foldline_core.memory.audited_spans import AuditedSpan
from foldline_core.memory.findings import Finding
from foldline_core.store.sessions import Session
from foldline_core.store.tables import audited_spans, audits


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


class StoredAudit(NamedTuple):
    number: int
    created_at: datetime
    audit: Audit


_OWN = audits.c.session == bindparam("pk")
_ADD = insert(audits).values(
    number=select(func.coalesce(func.max(audits.c.number), 0) + 1).where(_OWN).scalar_subquery()
)
_COMPARED = select(audits.c.compared_through).where(_OWN).order_by(audits.c.number.desc()).limit(1)


def add(connection: Connection, pk: int, audit: Audit) -> None:
    """The caller holds the session's lock."""
    serious = sum(finding.serious for finding in audit.findings)
    connection.execute(_ADD, {"pk": pk, "session": pk, "serious": serious, **audit._asdict()})


def page(connection: Connection, pk: int, *, after: int, limit: int) -> list[StoredAudit]:
    query = select(audits.c.number, audits.c.created_at, *(audits.c[name] for name in Audit._fields))
    query = query.where(audits.c.session == pk, audits.c.number > after).order_by(audits.c.number).limit(limit)
    return [
        StoredAudit(number, created_at, Audit._make(rest)) for number, created_at, *rest in connection.execute(query)
    ]


def compared_through(connection: Connection, session: Session) -> int:
    """How far the strong tier has audited. It may lag behind the local tier, and goes back when that does."""
    return min(connection.scalar(_COMPARED, {"pk": session.pk}) or 0, session.audited_through)


def sound_through(connection: Connection, session: Session, version: int) -> int:
    """How far `version` has passed its audits: not over a span that only a later version put right."""
    repaired = select(func.min(audits.c.from_seq)).where(audits.c.session == session.pk, audits.c.repair > version)
    return min(session.audited_through, (connection.scalar(repaired) or session.audited_through + 1) - 1)


def put_spans(connection: Connection, pk: int, spans: Sequence[AuditedSpan]) -> None:
    """Stores consecutive spans, in place of any that an audit before a rollback left. Needs the session's lock."""
    replaced = audited_spans.c.last.between(spans[0].first, spans[-1].last)
    connection.execute(delete(audited_spans).where(audited_spans.c.session == pk, replaced))
    connection.execute(insert(audited_spans), [{"session": pk, "last": span.last, "span": span} for span in spans])


def spans_over(connection: Connection, pk: int, first: int, last: int) -> list[AuditedSpan]:
    """The spans that hold any of the turns from `first` to `last`, in order."""
    own, span_end = audited_spans.c.session == pk, audited_spans.c.last
    end = select(func.min(span_end)).where(own, span_end >= last).correlate(None).scalar_subquery()
    query = select(audited_spans.c.span).where(own, span_end.between(first, func.coalesce(end, last)))
    return list(connection.scalars(query.order_by(span_end)))


def remove_spans(connection: Connection, pk: int) -> None:
    connection.execute(delete(audited_spans).where(audited_spans.c.session == pk))
