"""The notes on users. Each row belongs to a turn of one session, and goes with it."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, bindparam, delete, select, tuple_, union, update
from sqlalchemy.dialects.postgresql import insert

from foldline_core.longterm.notes import Sourced, UserNote
from foldline_core.longterm.scopes import scope
from foldline_core.store.long_term_tables import user_notes
from foldline_core.store.sessions import Session
from foldline_core.store.tables import sessions

# A context's notes are chosen from this many of the highest ranked and of the newest. Set by hand.
BEST_CANDIDATES = 120
NEWEST_CANDIDATES = 60


class Stored(NamedTuple):
    note: UserNote
    consolidated: bool
    """Whether the strong tier wrote it from other notes."""


_NOTE = user_notes.c[UserNote._fields]
_OF_USER = (
    select(*_NOTE, sessions.c.pk, sessions.c.id.label("session_id"))
    .join_from(user_notes, sessions, sessions.c.pk == user_notes.c.session)
    .where(user_notes.c.scope == bindparam("scope"), user_notes.c.replaced_by.is_(None))
    .where(sessions.c.tenant == bindparam("tenant"), sessions.c.user_id == bindparam("user"))
)
_FROM_OTHERS = _OF_USER.where(user_notes.c.session != bindparam("pk"))
_CANDIDATES = union(
    _FROM_OTHERS.order_by(user_notes.c.rank.desc()).limit(BEST_CANDIDATES),
    _FROM_OTHERS.order_by(user_notes.c.said_at.desc()).limit(NEWEST_CANDIDATES),
)


def _sourced(
    connection: Connection, query: Select[Any] | Any, tenant: str, user: str, **values: object
) -> list[Sourced]:
    rows = connection.execute(query, {"scope": scope(tenant, user), "tenant": tenant, "user": user, **values})
    return [Sourced(UserNote._make(note), pk, id) for *note, pk, id in rows]


def candidates(connection: Connection, session: Session) -> list[Sourced]:
    """Return the notes from the user's other sessions that are most worth telling this one."""
    return _sourced(connection, _CANDIDATES, session.tenant, session.user_id or "", pk=session.pk)


def page(connection: Connection, tenant: str, user: str, *, offset: int, limit: int) -> list[Sourced]:
    """Return the user's notes, oldest first, without those that a consolidated note has replaced."""
    query = _OF_USER.order_by(*user_notes.c["said_at", "session", "seq", "pk"]).offset(offset).limit(limit)
    return _sourced(connection, query, tenant, user)


def find(connection: Connection, tenant: str, user: str, session_pk: int, id: str) -> Sourced | None:
    query = _OF_USER.where(user_notes.c.session == session_pk, user_notes.c.id == id)
    return next(iter(_sourced(connection, query, tenant, user)), None)


def saying(connection: Connection, tenant: str, user: str, text: str) -> list[Sourced]:
    """Return all the user's notes that have this text, as a fork's do, in the order of their sessions."""
    return _sourced(connection, _OF_USER.where(user_notes.c.text == text).order_by(sessions.c.pk), tenant, user)


def of_session(connection: Connection, pk: int) -> list[Stored]:
    query = (
        select(*_NOTE, user_notes.c.consolidated).where(user_notes.c.session == pk).order_by(*user_notes.c["seq", "pk"])
    )
    return [Stored(UserNote._make(note), consolidated) for *note, consolidated in connection.execute(query)]


def replaced_by(connection: Connection, pk: int, id: str) -> list[UserNote]:
    """Return the session's notes that this note of the same session has replaced."""
    own = select(user_notes.c.pk).where(user_notes.c.session == pk, user_notes.c.id == id).scalar_subquery()
    query = select(*_NOTE).where(user_notes.c.session == pk, user_notes.c.replaced_by == own)
    return list(map(UserNote._make, connection.execute(query)))


def put(
    connection: Connection, session: Session, note: UserNote, *, replacing: Collection[tuple[int, str]] | None = None
) -> None:
    """Store a note. With `replacing`, it is a consolidated one, which hides those notes for as long as it exists."""
    values = {
        **note._asdict(),
        "rank": note.rank,
        "seq": note.item.note.seq,
        "scope": scope(session.tenant, session.user_id),
    }
    row = insert(user_notes).values(session=session.pk, consolidated=replacing is not None, **values)
    pk = connection.scalar(
        row.on_conflict_do_update(index_elements=["session", "id"], set_=values).returning(user_notes.c.pk)
    )
    if replacing:
        older = (tuple_(*user_notes.c["session", "id"]).in_(replacing), user_notes.c.pk != pk)
        connection.execute(update(user_notes).where(*older).values(replaced_by=pk))


def remove(connection: Connection, pk: int, ids: Sequence[str] | None = None) -> None:
    """Delete these notes of a session, or with None all of them."""
    if ids is None or ids:
        chosen = () if ids is None else (user_notes.c.id.in_(ids),)
        connection.execute(delete(user_notes).where(user_notes.c.session == pk, *chosen))
