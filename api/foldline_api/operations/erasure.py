"""Erasing one turn, or all that is stored of one user."""

from foldline_api.runtime.resources import Runtime
from foldline_core.store import erasing, sessions
from foldline_core.store.erasing import Erased
from foldline_core.store.sessions import Address


def erase_turn(runtime: Runtime, address: Address, seq: int) -> Erased:
    with runtime.transaction() as (connection, wakes):
        session = sessions.lock_out_workers(connection, address)
        erased = erasing.erase(connection, session, seq)
        wakes += erased.wakes
    runtime.contexts.forget([session.pk])
    return erased


def erase_user(runtime: Runtime, tenant: str, user: str) -> int:
    """Delete the sessions of the user and of their sub-agents, and return how many there were."""
    with runtime.engine.begin() as connection:
        removed = sessions.remove_user(connection, tenant, user)
    runtime.contexts.forget(removed)
    return len(removed)
