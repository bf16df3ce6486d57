"""Bringing stored chunks up to date, after a change of the embedder or of a session's user."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select, tuple_, update

from foldline_core.runtime.job_kinds import JobKind, Wake
from foldline_core.search.embedding import Vectors
from foldline_core.store import jobs, sessions, tables
from foldline_core.store.sessions import NO_TENANT, Session
from foldline_core.store.tables import chunks

AT_ONCE = 8
"""How many sessions are re-indexed at a time, so that a change of embedder does not bury the jobs of live ones."""


class StoredChunk(NamedTuple):
    seq: int
    number: int
    text: str
    terms: bytes
    embedder: str
    user_keys: list[int] | None


_UPDATE = update(chunks).where(
    tuple_(*chunks.c["session", "seq", "number"]) == tuple_(bindparam("pk"), bindparam("turn"), bindparam("place"))
)


def mark_stale(connection: Connection, locked: Session, first: int) -> list[Wake]:
    """Have the chunks from turn `first` on looked at again."""
    sessions.change(connection, locked.pk, stale_from=min(locked.stale_from or first, first))
    return jobs.owe(connection, locked.pk, JobKind.EMBED)


def start_more(connection: Connection, embedder: str) -> list[Wake]:
    """Start on more of the sessions and knowledge bases that another embedder has indexed. Needs a transaction."""
    table, running = tables.sessions, select(func.count()).where(tables.jobs.c.kind == JobKind.EMBED)
    is_other = ((table.c.embedder > "") & (table.c.embedder < embedder)) | (table.c.embedder > embedder)
    waiting = select(table.c.pk).where(is_other).limit(AT_ONCE).with_for_update(key_share=True, skip_locked=True)
    found, wakes = connection.scalars(waiting).all(), []
    for pk in found[: max(0, AT_ONCE - connection.execute(running).scalar_one())] if found else ():
        session = sessions.change(connection, pk, embedder=embedder)
        is_base = session.tenant == NO_TENANT
        wakes += jobs.owe(connection, pk, JobKind.KNOWLEDGE) if is_base else mark_stale(connection, session, 1)
    return wakes


def chunks_from(connection: Connection, pk: int, first: int, limit: int) -> list[StoredChunk]:
    query = select(*chunks.c[StoredChunk._fields]).where(chunks.c.session == pk, chunks.c.seq >= first)
    return list(map(StoredChunk._make, connection.execute(query.order_by(*chunks.c["seq", "number"]).limit(limit))))


def set_vectors(
    connection: Connection, pk: int, changed: Sequence[StoredChunk], vectors: Vectors, embedder: str
) -> None:
    rows = [
        _key(pk, chunk) | {"embedder": embedder, "embedding": row} for chunk, row in zip(changed, vectors, strict=True)
    ]
    connection.execute(_UPDATE, rows)


def set_user_keys(connection: Connection, pk: int, changed: Sequence[StoredChunk]) -> None:
    connection.execute(_UPDATE, [_key(pk, chunk) | {"user_keys": chunk.user_keys} for chunk in changed])


def _key(pk: int, chunk: StoredChunk) -> dict[str, object]:
    return {"pk": pk, "turn": chunk.seq, "place": chunk.number}
