"""The pins that a caller sets.

Pins that the workers make are part of a version's memory. This table only notes that the caller deleted one.
"""

from sqlalchemy import Connection, case, func, insert, select, update

from foldline_core.context.plan import CallerPin, Pins
from foldline_core.errors import InvalidError
from foldline_core.limits import PINS_PER_SESSION
from foldline_core.store.tables import pins


def current(connection: Connection, pk: int, at: int | None = None) -> Pins:
    """Return the pins in force now, or at turn `at`, oldest first. Of pins that share a key, only the newest counts."""
    query = select(pins).where(pins.c.session == pk, ~pins.c.removed)
    if at is not None:
        query = query.where(pins.c.at_seq <= at)
    # A pin with no key is grouped by its own number, so that nothing supersedes it.
    identity = (pins.c.key, case((pins.c.key.is_(None), pins.c.number)))
    newest = query.with_only_columns(func.max(pins.c.number)).group_by(*identity)
    rows = connection.execute(query.where(pins.c.number.in_(newest)).order_by(pins.c.number)).all()
    return Pins(
        tuple(CallerPin(f"p{row.number}", row.text, row.key, row.seq) for row in rows if not row.dismisses),
        frozenset(row.dismisses for row in rows if row.dismisses),
    )


def add(
    connection: Connection, pk: int, text: str, *, at_seq: int, key: str | None = None, seq: int | None = None
) -> CallerPin:
    """Store a pin, which supersedes any earlier pin with the same `key`. The caller must hold the session's lock."""
    number = _insert(connection, pk, text=text, key=key, seq=seq, at_seq=at_seq)
    require_within_limit(connection, pk)
    return CallerPin(f"p{number}", text, key, seq)


def require_within_limit(connection: Connection, pk: int) -> None:
    """Raise InvalidError, and so undo the transaction, if the session now has too many pins."""
    if len(current(connection, pk).kept) > PINS_PER_SESSION:
        raise InvalidError("too_many_pins", f"A session holds at most {PINS_PER_SESSION} pins. Delete one first.")


def remove(connection: Connection, pk: int, pin: CallerPin) -> None:
    """Remove a pin and the pins that it superseded. Their rows stay, without text, so that no id is reused."""
    chosen = pins.c.number == int(pin.id[1:]) if pin.key is None else pins.c.key == pin.key
    connection.execute(update(pins).where(pins.c.session == pk, chosen).values(removed=True, text=""))


def dismiss(connection: Connection, pk: int, pin_id: str, *, source_seq: int) -> None:
    """Hide a worker-made pin. `source_seq` is the turn that it quotes; rewinding that turn undoes the dismissal."""
    _insert(connection, pk, text="", dismisses=pin_id, at_seq=source_seq)


def _insert(connection: Connection, pk: int, **values: object) -> int:
    """Insert a row with the session's next pin number, and return that number."""
    number = select(func.coalesce(func.max(pins.c.number), 0) + 1).where(pins.c.session == pk).scalar_subquery()
    added = insert(pins).values(session=pk, number=number, **values).returning(pins.c.number)
    return int(connection.execute(added).scalar_one())
