"""What was served and what the models cost."""

from collections.abc import Collection, Mapping, Sequence
from functools import reduce

from sqlalchemy import Connection, Table, bindparam, func, select, update
from sqlalchemy.dialects.postgresql import insert

from foldline_core.savings import Read, Readings, TierSpend
from foldline_core.spend import Spend
from foldline_core.store.sessions import Session
from foldline_core.store.tables import folds, readings, session_spend, sessions, tenant_spend


def _alive(connection: Connection, pks: Collection[int]) -> Sequence[int]:
    """Those that are not deleted, and cannot be until commit."""
    found = select(sessions.c.pk).where(sessions.c.pk.in_(pks)).order_by(sessions.c.pk)
    return connection.scalars(found.with_for_update(read=True, key_share=True)).all()


def add_reads(connection: Connection, by_session: Mapping[int, Sequence[Read]]) -> None:
    if pks := _alive(connection, list(by_session)):
        connection.execute(insert(readings).on_conflict_do_nothing(), [{"session": pk} for pk in pks])
        before = read_totals(connection, pks, lock=True)
        rows = [{"pk": pk, **reduce(Readings.after, by_session[pk], before[pk])._asdict()} for pk in pks]
        connection.execute(update(readings).where(readings.c.session == bindparam("pk")), rows)


def read_totals(connection: Connection, pks: Sequence[int], *, lock: bool = False) -> dict[int, Readings]:
    query = select(readings.c.session, *(readings.c[name] for name in Readings._fields))
    query = query.where(readings.c.session.in_(pks)).order_by(readings.c.session)
    rows = connection.execute(query.with_for_update() if lock else query)
    found = {row[0]: Readings._make((*row[1:-1], Read._make(row.latest) if row.latest else None)) for row in rows}
    return {pk: found.get(pk, Readings()) for pk in pks}


def smallest_room(connection: Connection, pk: int) -> int | None:
    """That any reader has asked for."""
    room: int | None = connection.scalar(select(func.min(folds.c.room)).where(folds.c.session == pk))
    return room


def add_spend(connection: Connection, session: Session, spent: Sequence[Spend]) -> None:
    """A tenant's spend outlives its sessions, so deleting one does not reset the daily cap."""
    alive = _alive(connection, [session.pk])
    for tier in sorted({spend.tier for spend in spent}):
        calls = [spend for spend in spent if spend.tier == tier]
        tokens = sum(call.input_tokens for call in calls), sum(call.output_tokens for call in calls)
        totals = TierSpend(len(calls), sum(call.failed for call in calls), *tokens)
        if alive:
            _add(connection, session_spend, totals, session=session.pk, tier=tier)
        _add(connection, tenant_spend, totals, tenant=session.tenant, day=func.current_date(), tier=tier)


def _add(connection: Connection, table: Table, totals: TierSpend, **key: object) -> None:
    added = insert(table).values(**key, **totals._asdict())
    sums = {name: table.c[name] + added.excluded[name] for name in TierSpend._fields}
    connection.execute(added.on_conflict_do_update(index_elements=list(key), set_=sums))


def spend_totals(connection: Connection, pks: Sequence[int]) -> dict[int, dict[str, TierSpend]]:
    totals: dict[int, dict[str, TierSpend]] = {pk: {} for pk in pks}
    for pk, tier, *amounts in connection.execute(select(session_spend).where(session_spend.c.session.in_(pks))):
        totals[pk][tier] = TierSpend._make(amounts)
    return totals


def tokens_today(connection: Connection, tenant: str) -> int:
    """Model tokens, in and out, since midnight UTC."""
    spent = func.sum(tenant_spend.c.input_tokens + tenant_spend.c.output_tokens)
    today = (tenant_spend.c.tenant == tenant, tenant_spend.c.day == func.current_date())
    return int(connection.scalar(select(spent).where(*today)) or 0)
