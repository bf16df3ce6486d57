"""What is remembered of a user: listing and correcting the notes on them, and reading the graph of their entities."""

from datetime import datetime

from foldline_api.operations.corrections import store_correction
from foldline_api.runtime.resources import Runtime
from foldline_core.errors import NotFoundError
from foldline_core.longterm.graph import Graph, around, build_graph, entity_key, narrowed
from foldline_core.longterm.notes import Sourced
from foldline_core.memory.snapshot import CALLER
from foldline_core.store import graph, sessions, user_notes
from foldline_core.store.sessions import Address


def public_id(found: Sourced) -> str:
    return f"{found.session_pk}.{found.note.id}"


def notes(runtime: Runtime, tenant: str, user: str, *, offset: int, limit: int) -> list[Sourced]:
    with runtime.engine.connect() as connection:
        return user_notes.page(connection, tenant, user, offset=offset, limit=limit)


def correct(runtime: Runtime, tenant: str, user: str, id: str, text: str) -> Sourced:
    """Reword the note, or strike it if `text` is empty, here and in the memory of each session that has it."""
    pk, _, own_id = id.partition(".")
    with runtime.transaction() as (connection, wakes):
        is_number = pk.isascii() and pk.isdigit() and len(pk) < 19
        found = user_notes.find(connection, tenant, user, int(pk), own_id) if is_number else None
        if found is None:
            raise NotFoundError("item_not_found", f"This user's memory has no line {id!r}. List its lines again.")
        for note, _, session_id in user_notes.saying(connection, tenant, user, found.note.text):
            session = sessions.lock_out_workers(connection, Address(tenant, session_id))
            # The lines that a consolidated note was written from would otherwise come back in its place.
            for line in user_notes.replaced_by(connection, session.pk, note.id):
                wakes += store_correction(connection, session, line.id, line.item, "")
            wakes += store_correction(connection, session, note.id, note.item, text)
            if text:
                user_notes.put(connection, session, note._replace(text=text, author=CALLER))
    return found._replace(note=found.note._replace(text=text, author=CALLER))


def graph_of(runtime: Runtime, tenant: str, user: str, entity: str | None, at: datetime | None) -> Graph:
    """Return the user's graph, or one entity's neighbourhood. With `at`, it has only what held at that time."""
    with runtime.snapshot() as connection:
        if entity is None:
            whole = build_graph(graph.newest(connection, tenant, user))
            return narrowed(whole, [edge for edge in whole.edges if at is None or edge.holds_at(at)])
        keys = [entity_key(entity), entity_key(entity.split()[-1])] if entity.strip() else []
        for key in keys:
            # An entity may be asked for with its kind in front, as in "order W-17".
            if found := graph.near(connection, tenant, user, [key]):
                return around(build_graph(found), [key], at)
        return build_graph([])
