"""Session rows, and the locks that order everything else.

POST and publish take the row's ordinary update lock. A worker's writes start with `hold`, which does not keep
those waiting. Whatever takes rows back (rewind, rollback, delete) locks out both.
"""

from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from foldline_core.errors import Failure, NotFoundError
from foldline_core.messages.view import Format, GroupEnding
from foldline_core.policy import Policy
from foldline_core.store.tables import sessions


class Address(NamedTuple):
    tenant: str
    id: str


class Session(NamedTuple):
    """A row of `sessions`, whose columns say what the fields mean."""

    pk: int
    tenant: str
    id: str
    user_id: str | None
    format: Format | None
    policy_json: str
    epoch: int
    revision: int
    last_seq: int
    total_tokens: int
    rounds: int
    ending: GroupEnding
    prompt_turns: int
    prompt: int
    version: int
    versions_made: int
    held: int
    through_seq: int
    folds_made: int
    indexed_through: int
    topics_through: int
    audited_through: int
    compact_through: int
    last_error: str | None
    error_source: str | None
    created_at: datetime
    active_at: datetime

    @property
    def policy(self) -> Policy:
        return _parse_policy(self.policy_json)

    @property
    def public_epoch(self) -> str:
        """Also tells a session from a deleted one with its id."""
        return f"{int(self.created_at.timestamp() * 1e6):x}-{self.epoch}"


class OvertakenError(Exception):
    """The session was deleted, rewound or moved on while this work was under way; the work is void."""


_parse_policy = lru_cache(maxsize=1024)(Policy.model_validate_json)

_BY_ADDRESS = select(sessions).where(sessions.c.tenant == bindparam("tenant"), sessions.c.id == bindparam("id"))
_BY_PK = select(sessions).where(sessions.c.pk == bindparam("pk"))
_LOCK = _BY_ADDRESS.with_for_update(key_share=True)
_HOLD = {lock: _BY_PK.with_for_update(read=not lock, key_share=True) for lock in (False, True)}
_CHANGE = update(sessions).where(sessions.c.pk == bindparam("changed")).returning(sessions)
_END_FOLDS = _CHANGE.values(revision=sessions.c.revision + 1)


def missing(address: Address) -> NotFoundError:
    return NotFoundError("session_not_found", f"There is no session {address.id!r}. POST turns to create it.")


def _found(row: Any, address: Address) -> Session:
    if row is None:
        raise missing(address)
    return Session._make(row)


def get(connection: Connection, address: Address) -> Session:
    return _found(connection.execute(_BY_ADDRESS, address._asdict()).first(), address)


def by_pk(connection: Connection, pk: int) -> Session | None:
    row = connection.execute(_BY_PK, {"pk": pk}).first()
    return Session._make(row) if row else None


def lock(connection: Connection, address: Address, *, create: bool = False) -> Session:
    while (row := connection.execute(_LOCK, address._asdict()).first()) is None and create:
        connection.execute(insert(sessions).values(address._asdict()).on_conflict_do_nothing())
    return _found(row, address)


def lock_out_workers(connection: Connection, address: Address) -> Session:
    return _found(connection.execute(_BY_ADDRESS.with_for_update(), address._asdict()).first(), address)


def hold(connection: Connection, seen: Session, *, lock: bool = False) -> Session:
    """The row as it is now, safe from rewind and delete until commit; with `lock`, from any other change too."""
    row = connection.execute(_HOLD[lock], {"pk": seen.pk}).first()
    if row is None or row.epoch != seen.epoch:
        raise OvertakenError
    return Session._make(row)


def change(connection: Connection, pk: int, **values: Any) -> Session:
    """`values` are plain values, not SQL."""
    return Session._make(connection.execute(_CHANGE, {"changed": pk, **values}).one())


def end_folds(connection: Connection, pk: int, **values: Any) -> Session:
    """Make the next read fold afresh."""
    return Session._make(connection.execute(_END_FOLDS, {"changed": pk, **values}).one())


def set_failure(connection: Connection, pk: int, failure: Failure | None) -> None:
    source, text = failure or (None, None)
    differs = sessions.c.last_error.is_distinct_from(text)
    connection.execute(
        update(sessions).where(sessions.c.pk == pk, differs).values(last_error=text, error_source=source)
    )


def remove(connection: Connection, address: Address) -> None:
    connection.execute(delete(sessions).where(sessions.c.tenant == address.tenant, sessions.c.id == address.id))


def remove_idle(connection: Connection, idle: timedelta, limit: int) -> int:
    stale = select(sessions.c.pk).where(sessions.c.active_at < func.now() - idle).limit(limit)
    chosen = connection.scalars(stale.with_for_update(skip_locked=True)).all()
    return connection.execute(delete(sessions).where(sessions.c.pk.in_(chosen))).rowcount
