"""Branches: turns that were taken back, kept for a while with their pins and memory so that they can be restored.

A branch's rows stay in the usual tables, under a *holder*. That is a row of `sessions` that belongs to no tenant, and
has the counters that the session had before the turns were taken back. A holder has only the turns from its branch's
first on. Its `branch_of` names the session or the other holder that has the earlier turns, and deleting that row
deletes it too.

Call `sessions.lock_out_workers` before any function here that writes.
"""

import secrets
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Column, ColumnElement, Connection, case, delete, func, insert, literal, select, update

from foldline_core.errors import NotFoundError
from foldline_core.limits import BRANCHES_PER_SESSION
from foldline_core.runtime.job_kinds import JobKind, Wake
from foldline_core.store import jobs, pins, prompts, rewind, sessions, tables, turns
from foldline_core.store.copying import copy_rows
from foldline_core.store.sessions import NO_TENANT, Address, Session
from foldline_core.store.tables import audited_spans, audits, branches, corrections, facts, topics, versions

ID_BYTES = 6


class Branch(NamedTuple):
    id: str
    first_seq: int
    last_seq: int
    tokens: int
    pins: int
    created_at: datetime
    expires_at: datetime
    holder: int
    rests_on: int
    """The primary key of the session, or of another branch's holder, that has the turns before `first_seq`."""
    last_pin: int


_HOLDERS = tables.sessions
_PINS = select(func.count()).where(
    tables.pins.c.session == branches.c.holder, ~tables.pins.c.removed, tables.pins.c.dismisses.is_(None)
)
_SELECT = (
    select(
        _HOLDERS.c.id,
        branches.c.first_seq,
        _HOLDERS.c.last_seq,
        branches.c.tokens,
        _PINS.scalar_subquery(),
        _HOLDERS.c.created_at,
        branches.c.expires_at,
        branches.c.holder,
        _HOLDERS.c.branch_of,
        branches.c.last_pin,
    )
    .join_from(branches, _HOLDERS, _HOLDERS.c.pk == branches.c.holder)
    .order_by(branches.c.holder.desc())
)


def stored(connection: Connection, pk: int, *, lock: bool = False) -> list[Branch]:
    """Return the session's branches, newest first. `lock` keeps the sweep from removing them until commit."""
    query = _SELECT.where(branches.c.session == pk)
    return [Branch._make(row) for row in connection.execute(query.with_for_update(of=_HOLDERS) if lock else query)]


def take_back(connection: Connection, session: Session, first: int, keep: timedelta) -> list[Wake]:
    """Rewind the session to before turn `first`, and keep what that removes as a branch for the time `keep`."""
    wakes = _take_back(connection, session, first, keep)
    _evict(connection, session.pk)
    return wakes


def restore(connection: Connection, session: Session, id: str, keep: timedelta) -> list[Wake]:
    """Make the session what it was before the branch was taken back. The turns in its way become a new branch."""
    by_holder = {branch.holder: branch for branch in stored(connection, session.pk, lock=True)}
    chain = [_find(connection, session.pk, id)]
    while chain[-1].rests_on != session.pk:
        chain.append(by_holder[chain[-1].rests_on])
    wakes: list[Wake] = []
    for branch in reversed(chain):
        wakes += _take_back(connection, session, branch.first_seq, keep)
        session = _graft(connection, sessions.reread(connection, session.pk), branch)
    pins.require_within_limit(connection, session.pk)
    _evict(connection, session.pk)
    return wakes + jobs.owe(connection, session.pk, JobKind.INDEX)


def remove(connection: Connection, pk: int, id: str) -> None:
    """Delete a branch, and those that rest on its turns."""
    connection.execute(delete(_HOLDERS).where(_HOLDERS.c.pk == _find(connection, pk, id).holder))


def remove_expired(connection: Connection, limit: int) -> int:
    """Delete up to `limit` branches whose time is up, and return how many."""
    expired = select(branches.c.holder).where(branches.c.expires_at < func.now())
    chosen = select(_HOLDERS.c.pk).where(_HOLDERS.c.pk.in_(expired)).limit(limit).with_for_update(skip_locked=True)
    return connection.execute(delete(_HOLDERS).where(_HOLDERS.c.pk.in_(connection.scalars(chosen).all()))).rowcount


def _find(connection: Connection, pk: int, id: str) -> Branch:
    for branch in stored(connection, pk):
        if branch.id == id:
            return branch
    raise NotFoundError("branch_not_found", f"There is no branch {id!r}. It may have expired, or been restored.")


def _take_back(connection: Connection, session: Session, first: int, keep: timedelta) -> list[Wake]:
    if first > session.last_seq:
        return []
    pk = session.pk
    holder = sessions.lock(connection, Address(NO_TENANT, secrets.token_hex(ID_BYTES)), create=True).pk
    counters = ("last_seq", "prompt", "prompt_turns", "version", "topics_through", "audited_through")
    sessions.change(connection, holder, branch_of=pk, **{name: getattr(session, name) for name in counters})
    for table, within in rewind.rows_from(pk, first):
        copy_rows(connection, table, pk, holder, within)
    copy_rows(connection, tables.prompts, pk, holder, tables.prompts.c.number == session.prompt)
    # The branches that start after `first` rest on turns that the new branch has now.
    later = select(branches.c.holder).where(branches.c.session == pk, branches.c.first_seq > first)
    connection.execute(
        update(_HOLDERS).where(_HOLDERS.c.branch_of == pk, _HOLDERS.c.pk.in_(later)).values(branch_of=holder)
    )
    (start,) = turns.outline(connection, pk, first, first)
    tokens = session.total_tokens - start.total_tokens + start.tokens
    wakes = rewind.rewind(connection, session, first)
    row = {"first_seq": first, "tokens": tokens, "last_pin": _highest(connection, tables.pins.c.number, pk)}
    connection.execute(insert(branches).values(session=pk, holder=holder, expires_at=func.now() + keep, **row))
    return wakes


def _graft(connection: Connection, session: Session, branch: Branch) -> Session:
    """Move the branch's rows into the session, which must end just before it, and return the updated session."""
    pk, holder = session.pk, sessions.reread(connection, branch.holder)
    # An earlier turn may have been erased since, which changes the running totals.
    (start,) = turns.outline(connection, holder.pk, branch.first_seq, branch.first_seq)
    totals = tables.turns.c.total_tokens + (session.total_tokens - start.total_tokens + start.tokens)
    copy_rows(connection, tables.turns, holder.pk, pk, total_tokens=totals)
    for table in (topics, audited_spans, corrections):
        copy_rows(connection, table, holder.pk, pk)
    pin_number = tables.pins.c.number
    pin_shift = _shift(connection, pin_number, pk, holder.pk)
    # A pin that was set since the branch was taken back is newer than the branch's pin with the same key.
    newer = select(tables.pins.c.key).where(tables.pins.c.session == pk, pin_number > branch.last_pin)
    is_current = tables.pins.c.key.is_(None) | tables.pins.c.key.not_in(list(filter(None, connection.scalars(newer))))
    copy_rows(connection, tables.pins, holder.pk, pk, is_current, number=pin_number + pin_shift)
    _graft_versions(connection, session, holder)
    head = rewind.head_through(connection, session, holder.last_seq)
    has_own_memory = head["version"] != session.version
    restored = sessions.end_folds(
        connection,
        pk,
        **rewind.end_at(connection, session, holder.last_seq),
        **head,
        epoch=session.epoch + 1,
        versions_made=max(session.versions_made, _highest(connection, versions.c.number, pk)),
        prompt_turns=holder.prompt_turns,
        topics_through=holder.topics_through,
        audited_through=min(holder.audited_through, head["through_seq"]) if has_own_memory else session.audited_through,
        erased_at=holder.last_seq if session.last_erased else 0,
    )
    prompts.restore(connection, restored, holder)
    connection.execute(update(_HOLDERS).where(_HOLDERS.c.branch_of == holder.pk).values(branch_of=pk))
    connection.execute(delete(_HOLDERS).where(_HOLDERS.c.pk == holder.pk))
    return sessions.reread(connection, pk)


def _graft_versions(connection: Connection, session: Session, holder: Session) -> None:
    """Copy the holder's versions and audits, numbered after the session's own, so that they follow its head."""
    pk, shift = session.pk, _shift(connection, versions.c.number, session.pk, holder.pk)
    numbers = connection.scalars(select(versions.c.number).where(versions.c.session == holder.pk)).all()

    def renumbered(column: Column[int], otherwise: ColumnElement[Any]) -> ColumnElement[Any]:
        return case((column.in_(numbers), column + shift), else_=otherwise)

    if numbers and session.held:
        held = (versions.c.session == pk, versions.c.number == session.held)
        connection.execute(update(versions).where(*held).values(status="superseded"))
    links = {name: renumbered(versions.c[name], literal(session.version)) for name in ("parent", "made_from")}
    copy_rows(connection, versions, holder.pk, pk, number=versions.c.number + shift, **links)
    copy_rows(connection, facts, holder.pk, pk, version=facts.c.version + shift)
    links = {name: renumbered(audits.c[name], audits.c[name]) for name in ("version", "repair")}
    audit_number = audits.c.number + _shift(connection, audits.c.number, pk, holder.pk)
    copy_rows(connection, audits, holder.pk, pk, number=audit_number, **links)


def _shift(connection: Connection, number: Column[int], pk: int, holder: int) -> int:
    """Return what to add to the holder's numbers, so that all of them are above the session's."""
    lowest = connection.scalar(select(func.min(number)).where(number.table.c.session == holder))
    return max(0, _highest(connection, number, pk) + 1 - lowest) if lowest else 0


def _highest(connection: Connection, number: Column[int], pk: int) -> int:
    return connection.scalar(select(func.max(number)).where(number.table.c.session == pk)) or 0


def _evict(connection: Connection, pk: int) -> None:
    """Keep the branches within their limit. The smallest go first, so that regenerated replies push out no history."""
    while len(kept := stored(connection, pk)) > BRANCHES_PER_SESSION:
        needed = {branch.rests_on for branch in kept}
        candidates = (branch for branch in kept[1:] if branch.holder not in needed)
        smallest = min(candidates, key=lambda branch: (branch.tokens, branch.holder))
        connection.execute(delete(_HOLDERS).where(_HOLDERS.c.pk == smallest.holder))
