"""Reads sessions together with how far their background work lags, in one query."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Float, bindparam, case, func, or_, select, true

from foldline_core.runtime.job_kinds import JobKind
from foldline_core.store.sessions import Address, Session, missing
from foldline_core.store.tables import jobs, sessions, versions

Order = Literal["id", "lag", "size", "activity"]


class SessionStatus(NamedTuple):
    session: Session
    pending: bool
    """Whether any job is waiting or running. Deferred jobs do not count."""
    lag_turns: int
    """The turns not yet summarized, if that work is owed or stopped by a review. Otherwise, those not yet indexed."""
    lag_seconds: float
    """How long the oldest pending job has been owed, or the review has stopped the work."""


class Search(NamedTuple):
    """Which of a tenant's sessions to list."""

    user: str | None = None
    text: str = ""
    """Text that the id or the user must contain, in any letter case."""


_OWED = (
    select(
        func.min(jobs.c.owed_at).label("since"),
        func.bool_or(jobs.c.kind == JobKind.SUMMARIZE).label("summarizing"),
    )
    .where(jobs.c.session == sessions.c.pk, ~jobs.c.deferred)
    .lateral()
)
_STOPPED_AT = func.greatest(sessions.c.held, sessions.c.rejected)
_STOPPED_SINCE = select(versions.c.created_at).where(
    versions.c.session == sessions.c.pk, versions.c.number == _STOPPED_AT
)
_LAG_TURNS = sessions.c.last_seq - case(
    (_OWED.c.summarizing | (_STOPPED_AT > 0), sessions.c.through_seq), else_=sessions.c.indexed_through
)
_BEHIND_SINCE = case((_STOPPED_AT > 0, _STOPPED_SINCE.scalar_subquery()), else_=_OWED.c.since)
_SELECT = (
    select(
        sessions, _OWED.c.since.is_not(None), _LAG_TURNS, func.extract("epoch", func.now() - _BEHIND_SINCE).cast(Float)
    )
    .select_from(sessions.join(_OWED, true()))
    .where(sessions.c.tenant == bindparam("tenant"))
)
_ONE = _SELECT.where(sessions.c.id == bindparam("id"))
_ORDERS: dict[Order, tuple[ColumnElement[Any], ...]] = {
    "id": (),
    "lag": (_LAG_TURNS.desc(),),
    "size": (sessions.c.total_tokens.desc(),),
    "activity": (sessions.c.active_at.desc(),),
}


def _status(row: Sequence[Any]) -> SessionStatus:
    *columns, pending, lag_turns, seconds = row
    return SessionStatus(Session._make(columns), pending, lag_turns, round(max(0, seconds or 0), 3))


def get(connection: Connection, address: Address) -> SessionStatus:
    """Return the session's status. Raises NotFoundError if there is no such session."""
    row = connection.execute(_ONE, address._asdict()).first()
    if row is None:
        raise missing(address)
    return _status(row)


def page(
    connection: Connection, tenant: str, search: Search, order: Order, *, after: str, offset: int, limit: int
) -> list[SessionStatus]:
    """Return the status of up to `limit` of the matching sessions whose ids sort after `after`, skipping `offset`."""
    query = _SELECT.where(*_matches(search), sessions.c.id > after).order_by(*_ORDERS[order], sessions.c.id)
    return [_status(row) for row in connection.execute(query.offset(offset).limit(limit), {"tenant": tenant})]


def count(connection: Connection, tenant: str, search: Search) -> int:
    return connection.execute(select(func.count()).where(sessions.c.tenant == tenant, *_matches(search))).scalar_one()


def _matches(search: Search) -> list[ColumnElement[bool]]:
    conditions = []
    if search.user is not None:
        conditions.append(sessions.c.user_id == search.user)
    if search.text:
        # The collation of the ids knows the letter case only of ASCII.
        names = (column.collate("default") for column in sessions.c["id", "user_id"])
        conditions.append(or_(*(name.icontains(search.text, autoescape=True) for name in names)))
    return conditions
