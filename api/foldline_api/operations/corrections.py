"""Listing the lines of a session's memory, and rewording or striking one."""

from typing import NamedTuple

from sqlalchemy import Connection

from foldline_api.runtime.resources import Runtime
from foldline_core.errors import NotFoundError
from foldline_core.language.tokens import counter
from foldline_core.memory.corrections import Correction, listed
from foldline_core.memory.items import Listed
from foldline_core.memory.snapshot import CALLER
from foldline_core.store import corrections, sessions, versions
from foldline_core.store.sessions import Address, Session

LONG_SHARE = 0.1
"""A rewording gets a warning if it takes more than this share of the room. Set by hand."""


class Lines(NamedTuple):
    session: Session
    items: list[Listed]


def memory_lines(runtime: Runtime, address: Address) -> Lines:
    with runtime.snapshot() as connection:
        session = sessions.get(connection, address)
        return Lines(session, _lines(connection, session))


def correct(runtime: Runtime, address: Address, id: str, text: str) -> tuple[Listed, str | None]:
    """Reword the line, or strike it if `text` is empty, and end the folds. Returns it, with any warning."""
    with runtime.engine.begin() as connection:
        session = sessions.lock(connection, address)
        line = next((line for line in _lines(connection, session) if line.id == id), None)
        if line is None:
            raise NotFoundError("item_not_found", f"The memory has no line {id!r}. List its lines again for their ids.")
        if (line.text, line.author) != (text, CALLER):
            corrections.put(connection, session.pk, id, Correction(line.item, text))
            sessions.end_folds(connection, session.pk)
    policy, warning = session.policy, None
    if (tokens := counter(policy.tokenizer)(text)) > policy.room() * LONG_SHARE:
        warning = f"At {tokens:,} tokens the line may not fit a budget of {policy.budget:,}. Shorten it, or pin it."
    return line._replace(text=text, author=CALLER), warning


def _lines(connection: Connection, session: Session) -> list[Listed]:
    return listed(versions.memory(connection, session.pk, session.version), corrections.current(connection, session.pk))
