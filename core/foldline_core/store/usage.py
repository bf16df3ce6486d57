"""What was served and what the models cost."""

from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from typing import Any

from sqlalchemy import BigInteger, Connection, Select, Table, Text, bindparam, func, select, update
from sqlalchemy.dialects.postgresql import Insert, insert

from foldline_core.store.sessions import Session
from foldline_core.store.tables import folds, readings, session_spend, sessions, tenant_spend
from foldline_core.usage.savings import Read, Readings, TierSpend
from foldline_core.usage.spend import Spend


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


def _adding(table: Table, owner: Select[*tuple[Any, ...]]) -> Insert:
    amounts = (bindparam(f"more_{name}", type_=BigInteger) for name in TierSpend._fields)
    row = owner.add_columns(bindparam("spender", type_=Text), *amounts)
    added = insert(table).from_select([*table.primary_key, *TierSpend._fields], row)
    sums = {name: table.c[name] + added.excluded[name] for name in TierSpend._fields}
    return added.on_conflict_do_update(index_elements=table.primary_key, set_=sums)


_IF_ALIVE = select(sessions.c.pk).where(sessions.c.pk == bindparam("pk")).with_for_update(read=True, key_share=True)
_TENANTS_DAY = select(bindparam("payer", type_=Text), func.current_date())
_ADD_SPEND = (_adding(tenant_spend, _TENANTS_DAY), _adding(session_spend, _IF_ALIVE))


def add_spend(connection: Connection, session: Session, spent: Sequence[Spend]) -> None:
    """A tenant's spend outlives its sessions, so deleting one does not reset the daily cap.

    Use no transaction: all of a tenant's jobs wait for the lock on its row.
    """
    for tier in {spend.tier for spend in spent}:
        calls = [spend for spend in spent if spend.tier == tier]
        tokens = sum(call.input_tokens for call in calls), sum(call.output_tokens for call in calls)
        totals = TierSpend(len(calls), sum(call.failed for call in calls), *tokens)
        amounts = {f"more_{name}": amount for name, amount in totals._asdict().items()}
        for statement in _ADD_SPEND:
            connection.execute(statement, {"pk": session.pk, "payer": session.tenant, "spender": tier, **amounts})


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
