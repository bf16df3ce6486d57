"""Adding, listing and removing pins: the caller's, and those that the workers made."""

from sqlalchemy import Connection

from foldline_api.runtime.resources import Runtime
from foldline_core.context.plan import CallerPin
from foldline_core.errors import NotFoundError
from foldline_core.memory.snapshot import Pin
from foldline_core.store import pins, sessions, versions
from foldline_core.store.sessions import Address, Session


def add(runtime: Runtime, address: Address, text: str, key: str | None) -> CallerPin:
    """Store a pin, creating the session if there is none. If an identical pin exists, return that one."""
    with runtime.engine.begin() as connection:
        session = sessions.lock(connection, address, create=True)
        # A new pin forces a new fold, which loses the reader's prompt cache. Repeating a pin must not do that.
        for kept in pins.current(connection, session.pk).kept:
            if (kept.text, kept.key, kept.seq) == (text, key, None):
                return kept
        sessions.end_folds(connection, session.pk)
        return pins.add(connection, session.pk, text, key=key, at_seq=session.last_seq)


def current(runtime: Runtime, address: Address) -> list[CallerPin | Pin]:
    """Return the caller's pins, followed by the workers' pins that the caller has not deleted."""
    with runtime.snapshot() as connection:
        return _pins_of(connection, sessions.get(connection, address))


def remove(runtime: Runtime, address: Address, pin_id: str) -> None:
    """Delete a pin. A worker's pin is part of an immutable version, so it is marked as dismissed instead."""
    with runtime.engine.begin() as connection:
        session = sessions.lock(connection, address)
        found = next((pin for pin in _pins_of(connection, session) if pin.id == pin_id), None)
        if found is None:
            raise NotFoundError("pin_not_found", f"There is no pin {pin_id!r}. GET /pins lists their ids.")
        if isinstance(found, Pin):
            pins.dismiss(connection, session.pk, found.id, source_seq=found.seq)
        else:
            pins.remove(connection, session.pk, found)
        sessions.end_folds(connection, session.pk)


def _pins_of(connection: Connection, session: Session) -> list[CallerPin | Pin]:
    callers = pins.current(connection, session.pk)
    workers = versions.memory(connection, session.pk, session.version).pins
    return [*callers.kept, *(pin for pin in workers if pin.id not in callers.dismissed)]
