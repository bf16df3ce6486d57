"""Reading and storing folds. Readers of a session share a fold if they have the same room (token limit)."""

from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, bindparam, delete, func, insert, select

from foldline_core.context.plan import Fold
from foldline_core.store import sessions
from foldline_core.store.sessions import OvertakenError, Session
from foldline_core.store.tables import folds

OTHER_ROOMS = 8
"""How many rooms besides the policy's keep their folds. A reader whose room has lost them loses its prompt cache."""


class StoredFold(NamedTuple):
    number: int
    revision: int
    """The session's revision when the fold was made. The fold is out of date once that advances."""
    fold: Fold


_LATEST = (
    select(folds.c.number, folds.c.revision, folds.c.plan)
    .where(folds.c.session == bindparam("pk"), folds.c.room == bindparam("size"), folds.c.at_seq <= bindparam("at"))
    .order_by(folds.c.number.desc())
    .limit(1)
)


def latest(connection: Connection, pk: int, room: int, at: int) -> StoredFold | None:
    """Return the newest fold for this room that was made no later than turn `at`, or None."""
    row = connection.execute(_LATEST, {"pk": pk, "size": room, "at": at}).first()
    return StoredFold(row.number, row.revision, msgspec.json.decode(row.plan, type=Fold)) if row else None


def room_at(connection: Connection, pk: int, at: int, preferred: int) -> int | None:
    """Return the room of the fold that was in use at turn `at`, or None if there was none.

    If readers with different rooms each had one, it is the `preferred` room, or else that of the newest fold.
    """
    order = (folds.c.revision.desc(), (folds.c.room == preferred).desc(), folds.c.number.desc())
    query = select(folds.c.room).where(folds.c.session == pk, folds.c.at_seq <= at).order_by(*order)
    room: int | None = connection.scalar(query.limit(1))
    return room


def _forget_rooms(connection: Connection, session: Session) -> None:
    """Delete the folds of all but the policy's room and the rooms that last had a new fold, to make way for another."""
    own = (folds.c.session == session.pk, folds.c.room != session.policy.room())
    stale = select(folds.c.room).where(*own).group_by(folds.c.room).order_by(func.max(folds.c.number).desc())
    connection.execute(delete(folds).where(*own, folds.c.room.in_(stale.offset(OTHER_ROOMS - 1))))


def store(connection: Connection, seen: Session, room: int, fold: Fold, after: StoredFold | None) -> StoredFold:
    """Store `fold` as the successor of `after`, by compare-and-set.

    Raises OvertakenError if another reader stored a fold first, in which case the caller should read again.
    """
    session = sessions.hold(connection, seen, lock=True)
    newest = latest(connection, session.pk, room, session.last_seq)
    if (newest and newest.number) != (after and after.number):
        raise OvertakenError
    if after is None:
        _forget_rooms(connection, session)
    number = session.folds_made + 1
    row = {"session": session.pk, "room": room, "number": number, "revision": seen.revision, "at_seq": fold.at_seq}
    connection.execute(insert(folds), {**row, "plan": msgspec.json.encode(fold).decode()})
    sessions.change(connection, session.pk, folds_made=number)
    return StoredFold(number, seen.revision, fold)
