"""Adding, listing and removing pins: the caller's, and those that the workers made."""

from typing import NamedTuple

from sqlalchemy import Connection

from foldline_api.runtime.resources import Runtime
from foldline_core.context.memory_message import Contents, memory_message
from foldline_core.context.plan import CallerPin
from foldline_core.errors import NotFoundError
from foldline_core.language.tokens import counter
from foldline_core.memory.snapshot import Pin
from foldline_core.store import pins, prompts, sessions, versions
from foldline_core.store.sessions import Address, Session

LEAST_EXCHANGE_TOKENS = 100
"""About what the newest exchange takes once it is shortened as far as it can be."""
CROWDING_SHARE = 0.5
"""Pins get a warning once they take this share of what the system prompt leaves. Set by hand."""


class Added(NamedTuple):
    pin: CallerPin
    warning: str | None


def add(runtime: Runtime, address: Address, text: str, key: str | None, *, dry_run: bool) -> Added:
    """Store a pin, creating the session if there is none. With `dry_run`, only find out what that would give."""
    with runtime.engine.connect() as connection:
        session = sessions.lock(connection, address, create=True)
        added = Added(_add(connection, session, text, key), _warning(connection, session))
        if not dry_run:
            connection.commit()
        return added


def _warning(connection: Connection, session: Session) -> str | None:
    """Say so if the session's pins leave its contexts little room, or none."""
    policy = session.policy
    message = memory_message(Contents(policy.anchor_lines, pins.current(connection, session.pk).kept))
    pinned, prompt = counter(policy.tokenizer)(message), prompts.current(connection, session).tokens
    prompt -= policy.room_for_prompt(prompt)
    free = policy.room() - prompt
    size = f"The pins take {pinned:,} tokens, and the budget of {policy.budget:,} leaves {max(0, free):,} for them"
    if pinned + LEAST_EXCHANGE_TOKENS > free:
        least = policy.budget_for(prompt + pinned + LEAST_EXCHANGE_TOKENS)
        return f"{size} and the turns. Reads may fail until you remove a pin or raise the budget to {least:,}."
    return f"{size} and the turns. Little else will be remembered." if pinned > free * CROWDING_SHARE else None


def _add(connection: Connection, session: Session, text: str, key: str | None) -> CallerPin:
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
    workers = versions.corrected_memory(connection, session.pk, session.version).pins
    return [*callers.kept, *(pin for pin in workers if pin.id not in callers.dismissed)]
