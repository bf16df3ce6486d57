"""The rows by which the proxy finds a session again. Each hash in them covers the tenant and the upstream's key."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, LargeBinary, Select, any_, bindparam, select
from sqlalchemy.dialects.postgresql import ARRAY, insert

from foldline_core.store.sessions import Address, Session
from foldline_core.store.tables import proxy_links, sessions

CANDIDATES = 8
"""The most sessions that one request is compared with. Set by hand: each may have to be loaded."""


class Link(NamedTuple):
    """A row of `proxy_links`. The table's declaration explains the fields."""

    client: bytes | None = None
    opening: bytes | None = None
    tip: bytes | None = None
    has_tools: bool = False
    steps: int = 0


class Linked(NamedTuple):
    session: Session
    link: Link


_COLUMNS = select(sessions, *proxy_links.c[Link._fields])
_JOINED = _COLUMNS.select_from(proxy_links.join(sessions))
_BY_ADDRESS = _COLUMNS.select_from(sessions.outerjoin(proxy_links)).where(
    sessions.c.tenant == bindparam("tenant"), sessions.c.id == bindparam("id")
)
_BY_CLIENT = _JOINED.where(proxy_links.c.client == bindparam("client"))
_BY_TIP = (
    _JOINED.where(proxy_links.c.tip == any_(bindparam("tips", type_=ARRAY(LargeBinary))))
    .order_by(sessions.c.last_seq.desc(), sessions.c.pk.desc())
    .limit(CANDIDATES)
)
_BY_OPENING = (
    _JOINED.where(proxy_links.c.opening == bindparam("opening"), proxy_links.c.has_tools >= bindparam("with_tools"))
    .order_by(sessions.c.active_at.desc())
    .limit(CANDIDATES)
)
_INSERT = insert(proxy_links)
_PUT = _INSERT.on_conflict_do_update(
    index_elements=["session"], set_={name: _INSERT.excluded[name] for name in Link._fields}
)


def _found(connection: Connection, query: Select[Any], **values: object) -> list[Linked]:
    width = len(Session._fields)
    rows = connection.execute(query, values)
    return [
        Linked(Session._make(row[:width]), Link() if row.steps is None else Link._make(row[width:])) for row in rows
    ]


def by_address(connection: Connection, address: Address) -> list[Linked]:
    """Return the session in a list, if it exists. One that the proxy has not used yet has an empty link."""
    return _found(connection, _BY_ADDRESS, **address._asdict())


def by_client(connection: Connection, client: bytes) -> list[Linked]:
    return _found(connection, _BY_CLIENT, client=client)


def by_tip(connection: Connection, tips: Sequence[bytes]) -> list[Linked]:
    """Return the unnamed sessions whose last request had one of these histories, the longest first."""
    return _found(connection, _BY_TIP, tips=list(tips))


def by_opening(connection: Connection, opening: bytes, *, with_tools: bool = False) -> list[Linked]:
    """Return the most recently active sessions that start with this message."""
    return _found(connection, _BY_OPENING, opening=opening, with_tools=with_tools)


def put(connection: Connection, pk: int, link: Link) -> None:
    connection.execute(_PUT, {"session": pk, **link._asdict()})
