"""Listing the lines of a session's memory, and rewording or striking one."""

from typing import NamedTuple

from sqlalchemy import Connection

from foldline_api.runtime.resources import Runtime
from foldline_core.errors import NotFoundError
from foldline_core.language.tokens import counter
from foldline_core.memory.corrections import Correction, corrected_facts, listed
from foldline_core.memory.items import Item, Listed
from foldline_core.memory.snapshot import CALLER
from foldline_core.runtime.job_kinds import JobKind, Wake
from foldline_core.store import corrections, graph, inserts, jobs, sessions, user_notes, versions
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
    with runtime.transaction() as (connection, wakes):
        session = sessions.lock_out_workers(connection, address)
        line = next((line for line in _lines(connection, session) if line.id == id), None)
        if line is None:
            raise NotFoundError("item_not_found", f"The memory has no line {id!r}. List its lines again for their ids.")
        if (line.text, line.author) != (text, CALLER):
            wakes += store_correction(connection, session, id, line.item, text)
    policy, warning = session.policy, None
    if (tokens := counter(policy.tokenizer)(text)) > policy.room() * LONG_SHARE:
        warning = f"At {tokens:,} tokens the line may not fit a budget of {policy.budget:,}. Shorten it, or pin it."
    return line._replace(text=text, author=CALLER), warning


def store_correction(connection: Connection, session: Session, id: str, item: Item, text: str) -> list[Wake]:
    """Store a correction, and apply it at once wherever the line has gone. Call `sessions.lock_out_workers` first."""
    pk, correction = session.pk, Correction(item, text)
    corrections.put(connection, pk, id, correction)
    sessions.end_folds(connection, pk)
    inserts.call_in(connection, pk)
    if not session.user_id:
        return []
    notes = [note for note, _ in user_notes.of_session(connection, pk)]
    user_notes.remove(
        connection, pk, [n.id for n in notes if (not text if n.id == id else correction.hides(n.item.note))]
    )
    for note in (note for note in notes if text and note.id == id):
        user_notes.put(connection, session, note._replace(text=text, author=CALLER))
    stated = graph.of_session(connection, pk)
    graph.remove(connection, pk, [key for fact, key in stated.items() if not corrected_facts([fact], [correction])])
    return jobs.owe(connection, pk, JobKind.REMEMBER)


def _lines(connection: Connection, session: Session) -> list[Listed]:
    return listed(versions.memory(connection, session.pk, session.version), corrections.current(connection, session.pk))
