"""The statements from which a user's graph is built. Each row belongs to a turn of one session, and goes with it."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

from sqlalchemy import BigInteger, ColumnElement, Connection, any_, bindparam, delete, exists, insert, select
from sqlalchemy.dialects.postgresql import ARRAY

from foldline_core.longterm.graph import Statement, object_key, subject_key
from foldline_core.longterm.scopes import scope
from foldline_core.memory.snapshot import Fact
from foldline_core.store.long_term_tables import statements
from foldline_core.store.sessions import Session
from foldline_core.store.tables import sessions

MOST_STATEMENTS = 5_000
"""The most that one lookup reads, the newest first. Set by hand."""

_WANTED = any_(bindparam("wanted", type_=ARRAY(BigInteger)))
_NAMES_ANY = select(exists().where((statements.c.subject == _WANTED) | (statements.c.object == _WANTED)))


def of_session(connection: Connection, pk: int) -> dict[Fact, int]:
    """Return the session's facts, each with the key of its row."""
    query = select(statements.c.fact, statements.c.pk).where(statements.c.session == pk)
    return {row.fact: row.pk for row in connection.execute(query)}


def add(connection: Connection, session: Session, facts: Iterable[Fact], times: Mapping[int, datetime]) -> None:
    owner = (session.tenant, session.user_id)
    rows = [
        {
            "session": session.pk,
            "seq": fact.seq,
            "said_at": times[fact.seq],
            "scope": scope(*owner),
            "subject": scope(*owner, subject_key(fact)),
            "object": scope(*owner, key) if (key := object_key(fact)) else None,
            "fact": fact,
        }
        for fact in facts
        if fact.seq in times
    ]
    if rows:
        connection.execute(insert(statements), rows)


def remove(connection: Connection, pk: int, keys: Collection[int] | None = None) -> None:
    """Delete these rows of a session, or with None all of them."""
    if keys is None or keys:
        chosen = () if keys is None else (statements.c.pk.in_(keys),)
        connection.execute(delete(statements).where(statements.c.session == pk, *chosen))


def newest(connection: Connection, tenant: str, user: str) -> list[Statement]:
    return _load(connection, tenant, user, statements.c.scope == scope(tenant, user))


def names_any(connection: Connection, tenant: str, user: str, keys: Iterable[str]) -> bool:
    """Return whether any of these may be an entity of the user's. This is much quicker than `near`."""
    return bool(connection.scalar(_NAMES_ANY, {"wanted": [scope(tenant, user, key) for key in keys]}))


def near(connection: Connection, tenant: str, user: str, keys: Iterable[str]) -> list[Statement]:
    """Return the statements about these entities and their neighbours, under all the names of each."""

    def naming(names: Iterable[str | None]) -> list[Statement]:
        wanted = [scope(tenant, user, name) for name in set(names) if name]
        return _load(connection, tenant, user, statements.c.subject.in_(wanted) | statements.c.object.in_(wanted))

    found = naming(keys)
    # The first round finds the entities' other names, and the second their neighbours.
    for _ in range(2 if found else 0):
        found = naming(key for each in found for key in (subject_key(each.fact), object_key(each.fact)))
    return found


def _load(connection: Connection, tenant: str, user: str, chosen: ColumnElement[bool]) -> list[Statement]:
    query = (
        select(statements.c.fact, statements.c.said_at, sessions.c.pk, sessions.c.id)
        .join_from(statements, sessions, sessions.c.pk == statements.c.session)
        .where(chosen, sessions.c.tenant == tenant, sessions.c.user_id == user)
    )
    rows = connection.execute(query.order_by(statements.c.said_at.desc()).limit(MOST_STATEMENTS))
    return list(map(Statement._make, rows))
