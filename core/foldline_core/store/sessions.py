"""Reading, locking and changing the row of a session.

The row's locks order all other writes to the session. From the weakest to the strongest:

1. `hold` (FOR KEY SHARE) starts a worker's writes. It blocks only the third kind, so a POST does not wait for it.
2. `lock`, or `hold` with `lock=True` (FOR NO KEY UPDATE), is the lock of an ordinary update, such as a POST or the
   publishing of a version.
3. `lock_out_workers` (FOR UPDATE) excludes both. It is for anything that removes data, such as a rewind or a rollback.
"""

import json
from collections.abc import Collection
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from foldline_core.errors import Failure, NotFoundError
from foldline_core.messages.view import Format, GroupEnding
from foldline_core.policy import Policy
from foldline_core.store.tables import sessions

NO_TENANT = ""
"""The tenant of a *holder*: a row that is no conversation, but has the rows of a branch or of a knowledge base."""


class Address(NamedTuple):
    """How a caller names a session. An id is unique only within its tenant."""

    tenant: str
    id: str


class Session(NamedTuple):
    """A row of `sessions`. The table's declaration in `tables.py` explains the fields."""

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
    rejected: int
    last_erased: int
    erased_at: int
    parent_id: str | None
    branch_of: int | None
    queried_at: int
    stale_from: int
    consolidated_through: int
    embedder: str

    @property
    def policy(self) -> Policy:
        return _parse_policy(self.policy_json)

    @property
    def public_epoch(self) -> str:
        """The epoch as callers see it. It includes the creation time, so it changes if the id is deleted and reused."""
        return f"{int(self.created_at.timestamp() * 1e6):x}-{self.epoch}"


class OvertakenError(Exception):
    """The session was deleted, rewound or changed after it was read, so work based on that read must be discarded."""


_parse_policy = lru_cache(maxsize=1024)(Policy.model_validate_json)

_BY_ADDRESS = select(sessions).where(sessions.c.tenant == bindparam("tenant"), sessions.c.id == bindparam("id"))
_BY_PK = select(sessions).where(sessions.c.pk == bindparam("pk"))
_LOCK = _BY_ADDRESS.with_for_update(key_share=True)
_HOLD = _BY_PK.with_for_update(read=True, key_share=True)
_HOLD_AND_LOCK = _BY_PK.with_for_update(key_share=True)
_CHANGE = update(sessions).where(sessions.c.pk == bindparam("changed")).returning(sessions)
_END_FOLDS = _CHANGE.values(revision=sessions.c.revision + 1)


def missing(address: Address) -> NotFoundError:
    """Return the error to raise for a session that does not exist."""
    return NotFoundError("session_not_found", f"There is no session {address.id!r}. POST turns to create it.")


def _session_or_raise(row: Any, address: Address) -> Session:
    if row is None:
        raise missing(address)
    return Session._make(row)


def get(connection: Connection, address: Address) -> Session:
    """Return the session, without locking it. Raises NotFoundError if there is none."""
    return _session_or_raise(connection.execute(_BY_ADDRESS, address._asdict()).first(), address)


def by_pk(connection: Connection, pk: int) -> Session | None:
    row = connection.execute(_BY_PK, {"pk": pk}).first()
    return Session._make(row) if row else None


def by_pks(connection: Connection, pks: Collection[int]) -> list[Session]:
    return list(map(Session._make, connection.execute(select(sessions).where(sessions.c.pk.in_(pks)))))


def reread(connection: Connection, pk: int) -> Session:
    """Return the row as it is now. The caller must have locked it, so that it still exists."""
    return Session._make(connection.execute(_BY_PK, {"pk": pk}).one())


def lock(connection: Connection, address: Address, *, create: bool = False) -> Session:
    """Lock the session against other updates until commit, and return it. With `create`, create it if needed."""
    while (row := connection.execute(_LOCK, address._asdict()).first()) is None and create:
        connection.execute(insert(sessions).values(address._asdict()).on_conflict_do_nothing())
    return _session_or_raise(row, address)


def lock_out_workers(connection: Connection, address: Address) -> Session:
    """Lock the session against all other writers, including workers that call `hold`, and return it."""
    return _session_or_raise(connection.execute(_BY_ADDRESS.with_for_update(), address._asdict()).first(), address)


def hold(connection: Connection, seen: Session, *, lock: bool = False) -> Session:
    """Reread the session and protect it from rewind, rollback and deletion until commit.

    With `lock`, protect it from all other updates too. Raises OvertakenError if it was deleted, or its epoch changed,
    after `seen` was read.
    """
    row = connection.execute(_HOLD_AND_LOCK if lock else _HOLD, {"pk": seen.pk}).first()
    if row is None or row.epoch != seen.epoch:
        raise OvertakenError
    return Session._make(row)


def change(connection: Connection, pk: int, **values: Any) -> Session:
    """Set the given columns and return the updated session. The values must be plain values, not SQL expressions."""
    return Session._make(connection.execute(_CHANGE, {"changed": pk, **values}).one())


def policy_columns(policy: Policy) -> dict[str, Any]:
    """Return the columns of a session's row that hold this policy."""
    chosen = json.dumps(policy.model_dump(exclude_unset=True))
    return {"policy_json": chosen, "user_id": policy.user, "parent_id": policy.parent}


def end_folds(connection: Connection, pk: int, **values: Any) -> Session:
    """Invalidate the session's stored folds, so that the next read makes a new one. Also sets the given columns."""
    return Session._make(connection.execute(_END_FOLDS, {"changed": pk, **values}).one())


def note_query(connection: Connection, seen: Session) -> None:
    """Record that a read recalls for a query at the newest turn. Raises OvertakenError after a rewind."""
    noted = update(sessions).where(sessions.c.pk == seen.pk, sessions.c.epoch == seen.epoch)
    if not connection.execute(noted.values(queried_at=func.greatest(sessions.c.queried_at, seen.last_seq))).rowcount:
        raise OvertakenError


def set_failure(connection: Connection, pk: int, failure: Failure | None) -> None:
    """Set the session's `last_error`, or clear it if `failure` is None."""
    source, text = failure or (None, None)
    differs = sessions.c.last_error.is_distinct_from(text)
    connection.execute(
        update(sessions).where(sessions.c.pk == pk, differs).values(last_error=text, error_source=source)
    )


def remove(connection: Connection, address: Address) -> list[int]:
    """Delete the session and all that belongs to it. Returns its primary key in a list, if it existed."""
    named = (sessions.c.tenant == address.tenant, sessions.c.id == address.id)
    return list(connection.scalars(delete(sessions).where(*named).returning(sessions.c.pk)))


def remove_user(connection: Connection, tenant: str, user: str) -> list[int]:
    """Delete the user's sessions and those of their sub-agents, at any depth, and return their primary keys."""
    in_tenant = select(sessions.c.pk, sessions.c.id).where(sessions.c.tenant == tenant)
    family = in_tenant.where(sessions.c.user_id == user).cte("family", recursive=True)
    family = family.union(in_tenant.where(sessions.c.parent_id == family.c.id, sessions.c.user_id.is_(None)))
    removed = delete(sessions).where(sessions.c.pk.in_(select(family.c.pk))).returning(sessions.c.pk)
    return list(connection.scalars(removed))


def remove_idle(connection: Connection, idle: timedelta, limit: int) -> int:
    """Delete up to `limit` sessions that have been inactive for longer than `idle`, and return how many."""
    is_idle = (sessions.c.active_at < func.now() - idle, sessions.c.tenant != NO_TENANT)
    stale = select(sessions.c.pk).where(*is_idle).limit(limit)
    chosen = connection.scalars(stale.with_for_update(skip_locked=True)).all()
    return connection.execute(delete(sessions).where(sessions.c.pk.in_(chosen))).rowcount
