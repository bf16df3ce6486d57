"""Knowledge bases and their documents.

A base has a *holder*: a row of `sessions` that belongs to no tenant, so that the base can have a job and an error as a
session does. Deleting the holder deletes the base.
"""

import secrets
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from foldline_core.errors import NotFoundError
from foldline_core.runtime.job_kinds import JobKind, Wake
from foldline_core.store import jobs, sessions, tables
from foldline_core.store.long_term_tables import bases, documents
from foldline_core.store.sessions import NO_TENANT, Address


class Base(NamedTuple):
    name: str
    documents: int
    passages: int
    pending: bool
    last_error: str | None


class Document(NamedTuple):
    """A row of `documents`, without its text."""

    id: str
    title: str
    characters: int
    passages: int
    indexed: bool
    updated_at: datetime


_DOCUMENT = select(*documents.c[Document._fields])
_OF_BASE = documents.c.base == bases.c.holder
_BASES = select(
    bases.c.name,
    select(func.count()).where(_OF_BASE).scalar_subquery(),
    select(func.coalesce(func.sum(documents.c.passages), 0)).where(_OF_BASE).scalar_subquery(),
    select(tables.jobs).where(tables.jobs.c.session == bases.c.holder).exists(),
    tables.sessions.c.last_error,
).join_from(bases, tables.sessions)


def listed(connection: Connection, tenant: str, name: str | None = None) -> list[Base]:
    query = _BASES.where(bases.c.tenant == tenant, *([bases.c.name == name] if name else ()))
    return list(map(Base._make, connection.execute(query.order_by(bases.c.name))))


def holder(connection: Connection, tenant: str, name: str) -> int:
    """Return the key of a base. Raises NotFoundError if there is none."""
    found = connection.scalar(select(bases.c.holder).where(bases.c.tenant == tenant, bases.c.name == name))
    if found is None:
        raise NotFoundError("base_not_found", f"There is no knowledge base {name!r}. Add a document to create it.")
    return int(found)


def _lock(connection: Connection, tenant: str, name: str) -> int:
    """Lock the base against other changes of its documents, creating it if needed, and return its key."""
    query = select(bases.c.holder).where(bases.c.tenant == tenant, bases.c.name == name).with_for_update(key_share=True)
    while (found := connection.scalar(query)) is None:
        new = sessions.lock(connection, Address(NO_TENANT, secrets.token_hex(8)), create=True)
        created = insert(bases).values(holder=new.pk, tenant=tenant, name=name).on_conflict_do_nothing()
        if connection.scalar(created.returning(bases.c.holder)) is None:
            sessions.remove(connection, Address(new.tenant, new.id))
    return int(found)


def put(connection: Connection, tenant: str, name: str, id: str, title: str, text: str) -> tuple[Document, list[Wake]]:
    """Store a document in place of any with this id. If that one is the same, nothing changes."""
    base = _lock(connection, tenant, name)
    own = (documents.c.base == base, documents.c.id == id)
    if same := connection.execute(_DOCUMENT.where(*own, documents.c.title == title, documents.c.text == text)).first():
        return Document._make(same), []
    # A new row takes the old one's place, so that its passages, and the lines recalled from them, go with it.
    connection.execute(delete(documents).where(*own))
    row = insert(documents).values(base=base, id=id, title=title, text=text, characters=len(text))
    stored = connection.execute(row.returning(*documents.c[Document._fields])).one()
    return Document._make(stored), jobs.owe(connection, base, JobKind.KNOWLEDGE)


def get(connection: Connection, base: int, id: str) -> tuple[Document, str]:
    row = connection.execute(
        _DOCUMENT.add_columns(documents.c.text).where(documents.c.base == base, documents.c.id == id)
    ).first()
    if row is None:
        raise NotFoundError("document_not_found", f"This knowledge base has no document {id!r}.")
    return Document._make(row[:-1]), row.text


def page(connection: Connection, base: int, *, after: str, limit: int) -> list[Document]:
    query = _DOCUMENT.where(documents.c.base == base, documents.c.id > after).order_by(documents.c.id).limit(limit)
    return list(map(Document._make, connection.execute(query)))


def remove(connection: Connection, tenant: str, name: str, id: str | None = None) -> None:
    """Delete a document, or with None the whole base. Nothing happens if there is none."""
    base = select(bases.c.holder).where(bases.c.tenant == tenant, bases.c.name == name).scalar_subquery()
    if id is None:
        connection.execute(delete(tables.sessions).where(tables.sessions.c.pk == base))
    else:
        connection.execute(delete(documents).where(documents.c.base == base, documents.c.id == id))


class Unindexed(NamedTuple):
    pk: int
    title: str
    text: str
    passages: int
    """How many of its passages are stored already."""


def next_unindexed(connection: Connection, base: int) -> Unindexed | None:
    query = select(*documents.c[Unindexed._fields]).where(documents.c.base == base, ~documents.c.indexed)
    row = connection.execute(query.order_by(documents.c.pk).limit(1)).first()
    return Unindexed._make(row) if row else None


def advance(connection: Connection, seen: Unindexed, added: int, *, is_done: bool) -> bool:
    """Count more passages of a document. Returns False if it was deleted, or another worker has added them."""
    unchanged = (documents.c.pk == seen.pk, documents.c.passages == seen.passages, ~documents.c.indexed)
    counted = update(documents).where(*unchanged).values(passages=seen.passages + added, indexed=is_done)
    return bool(connection.execute(counted).rowcount)
