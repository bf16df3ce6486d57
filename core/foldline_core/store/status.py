"""A session together with how far its workers are behind, in one query."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Float, bindparam, func, select, true

from foldline_core.runtime.job_kinds import JobKind
from foldline_core.store.sessions import Address, Session, missing
from foldline_core.store.tables import jobs, sessions


class SessionStatus(NamedTuple):
    session: Session
    pending: bool
    """Work is due or running."""
    lag_turns: int
    lag_seconds: float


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
    return SessionStatus(session, seconds is not None, session.last_seq - done, round(max(0, seconds or 0), 3))


def get(connection: Connection, address: Address) -> SessionStatus:
    row = connection.execute(_ONE, address._asdict()).first()
    if row is None:
        raise missing(address)
    return _status(row)


def page(
    connection: Connection, tenant: str, *, after: str, limit: int, user: str | None = None
) -> list[SessionStatus]:
    query = _SELECT.where(sessions.c.id > after).order_by(sessions.c.id).limit(limit)
    if user is not None:
        query = query.where(sessions.c.user_id == user)
    return [_status(row) for row in connection.execute(query, {"tenant": tenant})]
