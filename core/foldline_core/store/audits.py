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
    """A row of `audits`, without the columns that the store fills in."""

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


_IN_SESSION = audits.c.session == bindparam("pk")
_ADD = insert(audits).values(
    number=select(func.coalesce(func.max(audits.c.number), 0) + 1).where(_IN_SESSION).scalar_subquery()
)
_COMPARED = select(audits.c.compared_through).where(_IN_SESSION).order_by(audits.c.number.desc()).limit(1)


def add(connection: Connection, pk: int, audit: Audit) -> None:
    """Store an audit with the session's next audit number. The caller must hold the session's lock."""
    serious = sum(finding.serious for finding in audit.findings)
    connection.execute(_ADD, {"pk": pk, "session": pk, "serious": serious, **audit._asdict()})


def page(connection: Connection, pk: int, *, after: int, limit: int) -> list[StoredAudit]:
    """Return up to `limit` audits whose numbers are above `after`, oldest first."""
    query = select(audits.c.number, audits.c.created_at, *(audits.c[name] for name in Audit._fields))
    query = query.where(audits.c.session == pk, audits.c.number > after).order_by(audits.c.number).limit(limit)
    return [
        StoredAudit(number, created_at, Audit._make(rest)) for number, created_at, *rest in connection.execute(query)
    ]


def compared_through(connection: Connection, session: Session) -> int:
    """Return the last turn that the strong tier has audited.

    It is capped at `audited_through`, the audit by code, so that a rewind or a rollback moves both back.
    """
    return min(connection.scalar(_COMPARED, {"pk": session.pk}) or 0, session.audited_through)


def sound_through(connection: Connection, session: Session, version: int) -> int:
    """Return what `audited_through` becomes if the session goes back to `version`.

    Going back undoes the repairs that later versions made, so the turns that they covered must be audited again.
    """
    repaired = select(func.min(audits.c.from_seq)).where(audits.c.session == session.pk, audits.c.repair > version)
    first_repaired: int | None = connection.scalar(repaired)
    if not first_repaired:
        return session.audited_through
    return min(session.audited_through, first_repaired - 1)


def put_spans(connection: Connection, pk: int, spans: Sequence[AuditedSpan]) -> None:
    """Store consecutive spans, replacing any for the same turns that are left from before a rollback.

    The caller must hold the session's lock.
    """
    replaced = audited_spans.c.last.between(spans[0].first, spans[-1].last)
    connection.execute(delete(audited_spans).where(audited_spans.c.session == pk, replaced))
    connection.execute(insert(audited_spans), [{"session": pk, "last": span.last, "span": span} for span in spans])


def spans_over(connection: Connection, pk: int, first: int, last: int) -> list[AuditedSpan]:
    """Return the spans that overlap the turns from `first` to `last`, in order."""
    own, span_end = audited_spans.c.session == pk, audited_spans.c.last
    end = select(func.min(span_end)).where(own, span_end >= last).correlate(None).scalar_subquery()
    query = select(audited_spans.c.span).where(own, span_end.between(first, func.coalesce(end, last)))
    return list(connection.scalars(query.order_by(span_end)))


def remove_spans(connection: Connection, pk: int) -> None:
    connection.execute(delete(audited_spans).where(audited_spans.c.session == pk))
