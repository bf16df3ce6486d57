"""The caller's corrections of the memory. `memory/corrections.py` applies them."""

from collections.abc import Sequence

from sqlalchemy import BigInteger, Connection, any_, bindparam, func, literal, select
from sqlalchemy.dialects.postgresql import ARRAY, insert

from foldline_core.errors import InvalidError
from foldline_core.limits import CORRECTIONS_PER_SESSION, SEQ
from foldline_core.memory.corrections import Correction
from foldline_core.store.tables import branches, corrections, turns

_CURRENT = (
    select(corrections.c.correction)
    .where(corrections.c.session == bindparam("pk"), corrections.c.seq <= bindparam("through"))
    .order_by(corrections.c.seq, corrections.c.item)
)
_OF_SESSIONS = select(*corrections.c["session", "correction"]).where(
    corrections.c.session == any_(bindparam("pks", type_=ARRAY(BigInteger)))
)


def current(connection: Connection, pk: int, through: int = SEQ) -> list[Correction]:
    """Return the corrections of the lines about turns up to `through`, in turn order."""
    return list(connection.scalars(_CURRENT, {"pk": pk, "through": through}))


def of_sessions(connection: Connection, pks: Sequence[int]) -> dict[int, list[Correction]]:
    found: dict[int, list[Correction]] = {}
    for pk, correction in connection.execute(_OF_SESSIONS, {"pks": list(pks)}):
        found.setdefault(pk, []).append(correction)
    return found


def carry_over(connection: Connection, pk: int, span: range) -> bool:
    """Copy the branches' corrections of those turns in `span` that were posted again as they were. Says if it did."""
    own, old = turns.alias("own"), turns.alias("old")
    found = select(literal(pk), *corrections.c["seq", "item", "correction"]).where(
        branches.c.session == pk,
        corrections.c.session == branches.c.holder,
        corrections.c.seq.between(span.start, span.stop - 1),
        (old.c.session == branches.c.holder) & (old.c.seq == corrections.c.seq),
        (own.c.session == pk) & (own.c.seq == corrections.c.seq) & (own.c.body == old.c.body),
    )
    copied = insert(corrections).from_select(list(corrections.c), found.order_by(branches.c.holder.desc()))
    return connection.execute(copied.on_conflict_do_nothing().returning(corrections.c.seq)).first() is not None


def put(connection: Connection, pk: int, id: str, correction: Correction) -> None:
    """Store the correction of the item `id`, in place of any earlier one. The caller must hold the session's lock."""
    row = insert(corrections).values(session=pk, item=id, seq=correction.item.note.seq, correction=correction)
    connection.execute(row.on_conflict_do_update(corrections.primary_key, set_={"correction": correction}))
    stored = connection.execute(select(func.count()).where(corrections.c.session == pk)).scalar_one()
    if stored > CORRECTIONS_PER_SESSION:
        detail = f"A session holds at most {CORRECTIONS_PER_SESSION:,} corrections. Erase the turns instead."
        raise InvalidError("too_many_corrections", detail)
