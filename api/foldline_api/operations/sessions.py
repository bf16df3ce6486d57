"""Changing a session as a whole: its policy, compaction, forks, rewinds and deletion."""

import asyncio
import time
from contextlib import suppress

from sqlalchemy import Connection

from foldline_api.runtime.resources import Runtime
from foldline_core.errors import InvalidError, NotFoundError
from foldline_core.policy import Policy
from foldline_core.profiles import find_profile
from foldline_core.runtime.job_kinds import JobKind, Wake
from foldline_core.runtime.settings import Settings
from foldline_core.store import graph, inserts, jobs, reindexing, rewind, sessions, status, user_notes
from foldline_core.store.sessions import Address, Session
from foldline_core.store.status import SessionStatus

# Most waits end within a job or two, so polling starts fast, and slows down for the few that take long.
FIRST_POLL_SECONDS = 0.01
LONGEST_POLL_SECONDS = 0.25
POLL_GROWTH = 1.3


async def wait_until_idle(runtime: Runtime, address: Address, seconds: float) -> SessionStatus:
    """Return the session's status once no work is pending, or when the time is up."""
    deadline, pause = time.monotonic() + seconds, FIRST_POLL_SECONDS
    while True:
        now = await runtime.query(status.get, address)
        left = deadline - time.monotonic()
        if not now.pending or left <= 0:
            return now
        await asyncio.sleep(min(pause, left))
        pause = min(pause * POLL_GROWTH, LONGEST_POLL_SECONDS)


def change_policy(runtime: Runtime, address: Address, changes: Policy) -> SessionStatus:
    """Apply the fields that are set in `changes`, creating the session if there is none."""
    with runtime.transaction() as (connection, wakes):
        session = sessions.lock(connection, address, create=True)
        wakes += apply_policy(connection, runtime.settings, session, changes)
        return status.get(connection, address)


def apply_policy(connection: Connection, settings: Settings, session: Session, changes: Policy) -> list[Wake]:
    """Apply the fields that are set in `changes` to a locked session."""
    policy = session.policy.updated_with(changes)
    find_profile(policy.profile, settings.profiles_dir)  # This raises for an unknown profile.
    if policy.reserve >= policy.budget:
        detail = f"reserve: {policy.reserve} leaves nothing of a budget of {policy.budget}."
        raise InvalidError("invalid_request", detail)
    policy = _with_parents_user(connection, Address(session.tenant, session.id), policy)
    rejected = session.rejected if policy.review else 0
    sessions.change(connection, session.pk, rejected=rejected, **sessions.policy_columns(policy))
    if policy == session.policy:
        return []
    sessions.end_folds(connection, session.pk)
    if not session.last_seq:
        return []
    return _leave_user(connection, session, policy) + jobs.owe(connection, session.pk, JobKind.INDEX)


def _leave_user(connection: Connection, session: Session, new: Policy) -> list[Wake]:
    """Take back what the session gave to its user, if it has another user now or no longer remembers."""
    is_moved = new.user != session.policy.user
    if is_moved or new.remember < session.policy.remember:
        user_notes.remove(connection, session.pk)
        inserts.call_in(connection, session.pk)
        sessions.change(connection, session.pk, consolidated_through=0)
    if not is_moved:
        return []
    graph.remove(connection, session.pk)
    return reindexing.mark_stale(connection, session, 1)


def _with_parents_user(connection: Connection, address: Address, policy: Policy) -> Policy:
    """Give a sub-agent its parent's user, so that it is erased with that user even if the parent has gone by then."""
    if policy.parent and not policy.user:
        with suppress(NotFoundError):
            if user := sessions.get(connection, address._replace(id=policy.parent)).user_id:
                return policy.updated_with(Policy(user=user))
    return policy


def compact(runtime: Runtime, address: Address) -> SessionStatus:
    """Make all work on the turns so far due at once, and have the next read make a new fold."""
    with runtime.transaction() as (connection, wakes):
        session = sessions.lock(connection, address)
        sessions.end_folds(connection, session.pk, compact_through=session.last_seq)
        wakes += jobs.owe(connection, session.pk, JobKind.INDEX)
        return status.get(connection, address)


def fork(runtime: Runtime, address: Address, new_id: str, through: int | None) -> SessionStatus:
    """Copy the session up to the turn `through`, or all of it, and return the status of the copy."""
    target = Address(address.tenant, new_id)
    with runtime.transaction() as (connection, wakes):
        # A fork onto a session that is in use fails anyway. If it waited for that lock, crossed forks would deadlock.
        with suppress(NotFoundError):
            rewind.require_unused(sessions.get(connection, target))
        source = sessions.lock(connection, address)
        if through is not None and through > source.last_seq:
            raise InvalidError("beyond_last_turn", f"through: the session has only {source.last_seq} turns.")
        wakes += rewind.fork(connection, source, target, source.last_seq if through is None else through)
        return status.get(connection, target)


def rewind_to_before(runtime: Runtime, address: Address, first: int) -> SessionStatus:
    """Remove the turns from `first` on, with everything that was made from them."""
    with runtime.transaction() as (connection, wakes):
        session = sessions.lock_out_workers(connection, address)
        wakes += rewind.rewind(connection, session, first)
        return status.get(connection, address)


def delete(runtime: Runtime, address: Address) -> None:
    with runtime.engine.begin() as connection:
        removed = sessions.remove(connection, address)
    runtime.contexts.forget(removed)
