"""Reads sessions together with how far their background work lags, in one query."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Float, bindparam, func, select, true

from foldline_core.runtime.job_kinds import JobKind
from foldline_core.store.sessions import Address, Session, missing
from foldline_core.store.tables import jobs, sessions


class SessionStatus(NamedTuple):
    session: Session
    pending: bool
    """Whether any job is waiting or running. Deferred jobs do not count."""
    lag_turns: int
    """The turns not yet summarized, if the summarize job is owed. Otherwise, the turns not yet indexed."""
    lag_seconds: float
    """How long the oldest pending job has been owed."""


_OWED = (
    select(
        func.extract("epoch", func.now() - func.min(jobs.c.owed_at)).cast(Float).label("owed_seconds"),
        func.bool_or(jobs.c.kind == JobKind.SUMMARIZE).label("summarizing"),
    )
    .where(jobs.c.session == sessions.c.pk, ~jobs.c.deferred)
    .lateral()
)
_SELECT = (
    select(sessions, _OWED).select_from(sessions.join(_OWED, true())).where(sessions.c.tenant == bindparam("tenant"))
)
_ONE = _SELECT.where(sessions.c.id == bindparam("id"))


def _status(row: Sequence[Any]) -> SessionStatus:
    *columns, seconds, summarizing = row
    session = Session._make(columns)
    done = session.through_seq if summarizing else session.indexed_through
    return SessionStatus(
        session,
        pending=seconds is not None,
        lag_turns=session.last_seq - done,
        lag_seconds=round(max(0, seconds or 0), 3),
    )


def get(connection: Connection, address: Address) -> SessionStatus:
    """Return the session's status. Raises NotFoundError if there is no such session."""
    row = connection.execute(_ONE, address._asdict()).first()
    if row is None:
        raise missing(address)
    return _status(row)


def page(
    connection: Connection, tenant: str, *, after: str, limit: int, user: str | None = None
) -> list[SessionStatus]:
    """Return the status of up to `limit` of the tenant's sessions whose ids sort after `after`, in order of id."""
    query = _SELECT.where(sessions.c.id > after).order_by(sessions.c.id).limit(limit)
    if user is not None:
        query = query.where(sessions.c.user_id == user)
    return [_status(row) for row in connection.execute(query, {"tenant": tenant})]
