"""Taking turns back into a branch, and listing, restoring and deleting branches."""

from datetime import timedelta

from foldline_api.runtime.resources import Runtime
from foldline_core.language.secrets import scrub
from foldline_core.language.sentences import start_of
from foldline_core.store import branches, sessions, status, turns
from foldline_core.store.branches import Branch
from foldline_core.store.sessions import Address
from foldline_core.store.status import SessionStatus

OPENING_TURNS = 5
OPENING_CHARS = 200


def take_back(runtime: Runtime, address: Address, first: int) -> SessionStatus:
    """Remove the turns from `first` on, with everything that was made from them, and keep all of it as a branch."""
    with runtime.transaction() as (connection, wakes):
        session = sessions.lock_out_workers(connection, address)
        wakes += branches.take_back(connection, session, first, _lifetime(runtime))
        return status.get(connection, address)


def with_openings(runtime: Runtime, address: Address) -> list[tuple[Branch, str]]:
    """Return the branches, newest first, each with the first words said in it, by which a person can tell it."""
    listed = []
    with runtime.snapshot() as connection:
        session = sessions.get(connection, address)
        for branch in branches.stored(connection, session.pk):
            span = range(branch.first_seq, branch.first_seq + OPENING_TURNS)
            first = turns.load(connection, session._replace(pk=branch.holder), span, digested=False, whole_up_to=0)
            said = next((turn.message.text for turn in first if turn.kind != "system" and turn.message.text), "")
            listed.append((branch, start_of(scrub(said), OPENING_CHARS)))
    return listed


def restore(runtime: Runtime, address: Address, id: str) -> SessionStatus:
    with runtime.transaction() as (connection, wakes):
        session = sessions.lock_out_workers(connection, address)
        wakes += branches.restore(connection, session, id, _lifetime(runtime))
        return status.get(connection, address)


def delete(runtime: Runtime, address: Address, id: str) -> None:
    with runtime.engine.begin() as connection:
        branches.remove(connection, sessions.lock_out_workers(connection, address).pk, id)


def _lifetime(runtime: Runtime) -> timedelta:
    return timedelta(days=runtime.settings.branch_days)
