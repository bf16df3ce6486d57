"""Running totals of the tokens that were served to readers and spent on models."""

from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from typing import Any

from sqlalchemy import BigInteger, Connection, Select, Table, Text, bindparam, func, select, update
from sqlalchemy.dialects.postgresql import Insert, insert

from foldline_core.store.sessions import Session
from foldline_core.store.tables import folds, readings, session_spend, sessions, tenant_spend
from foldline_core.usage.savings import Read, Readings, TierSpend
from foldline_core.usage.spend import Spend


def _hold_existing(connection: Connection, pks: Collection[int]) -> Sequence[int]:
    """Return the sessions among `pks` that still exist, and protect them from deletion until commit."""
    found = select(sessions.c.pk).where(sessions.c.pk.in_(pks)).order_by(sessions.c.pk)
    return connection.scalars(found.with_for_update(read=True, key_share=True)).all()


def add_reads(connection: Connection, by_session: Mapping[int, Sequence[Read]]) -> None:
    """Add the reads, in order, to each session's totals. Sessions that have been deleted are skipped."""
    if pks := _hold_existing(connection, list(by_session)):
        connection.execute(insert(readings).on_conflict_do_nothing(), [{"session": pk} for pk in pks])
        before = read_totals(connection, pks, lock=True)
        rows = [{"pk": pk, **reduce(Readings.after, by_session[pk], before[pk])._asdict()} for pk in pks]
        connection.execute(update(readings).where(readings.c.session == bindparam("pk")), rows)


def read_totals(connection: Connection, pks: Sequence[int], *, lock: bool = False) -> dict[int, Readings]:
    """Return each session's read totals, which are zero if it was never read. `lock` locks them until commit."""
    query = select(readings.c.session, *(readings.c[name] for name in Readings._fields))
    query = query.where(readings.c.session.in_(pks)).order_by(readings.c.session)
    rows = connection.execute(query.with_for_update() if lock else query)
    found = {}
    for pk, *totals, latest in rows:
        found[pk] = Readings._make((*totals, Read._make(latest) if latest else None))
    return {pk: found.get(pk, Readings()) for pk in pks}


def smallest_room(connection: Connection, pk: int) -> int | None:
    """Return the smallest room, in tokens, that any reader of the session has asked for, or None before any read."""
    room: int | None = connection.scalar(select(func.min(folds.c.room)).where(folds.c.session == pk))
    return room


def _spend_upsert(table: Table, owner: Select[*tuple[Any, ...]]) -> Insert:
    """Build the statement that adds one tier's spend to `table`. `owner` selects the key columns before the tier."""
    amounts = (bindparam(f"more_{name}", type_=BigInteger) for name in TierSpend._fields)
    row = owner.add_columns(bindparam("spender", type_=Text), *amounts)
    added = insert(table).from_select([*table.primary_key, *TierSpend._fields], row)
    sums = {name: table.c[name] + added.excluded[name] for name in TierSpend._fields}
    return added.on_conflict_do_update(index_elements=table.primary_key, set_=sums)


_SESSION_IF_EXISTS = (
    select(sessions.c.pk).where(sessions.c.pk == bindparam("pk")).with_for_update(read=True, key_share=True)
)
_TENANT_AND_DAY = select(bindparam("payer", type_=Text), func.current_date())
_ADD_SPEND = (_spend_upsert(tenant_spend, _TENANT_AND_DAY), _spend_upsert(session_spend, _SESSION_IF_EXISTS))


def add_spend(connection: Connection, session: Session, spent: Sequence[Spend]) -> None:
    """Add model calls to the totals of the session and of its tenant.

    The tenant's total outlives its sessions, so deleting a session does not reset the daily cap. Call this outside a
    transaction: all of a tenant's jobs update the same row, and would wait for its lock.
    """
    for tier in {spend.tier for spend in spent}:
        calls = [spend for spend in spent if spend.tier == tier]
        totals = TierSpend(
            calls=len(calls),
            failures=sum(call.failed for call in calls),
            input_tokens=sum(call.input_tokens for call in calls),
            output_tokens=sum(call.output_tokens for call in calls),
        )
        amounts = {f"more_{name}": amount for name, amount in totals._asdict().items()}
        for statement in _ADD_SPEND:
            connection.execute(statement, {"pk": session.pk, "payer": session.tenant, "spender": tier, **amounts})


def spend_totals(connection: Connection, pks: Sequence[int]) -> dict[int, dict[str, TierSpend]]:
    """Return each session's model spend, by tier."""
    totals: dict[int, dict[str, TierSpend]] = {pk: {} for pk in pks}
    for pk, tier, *amounts in connection.execute(select(session_spend).where(session_spend.c.session.in_(pks))):
        totals[pk][tier] = TierSpend._make(amounts)
    return totals


def tokens_today(connection: Connection, tenant: str) -> int:
    """Return the model tokens, input and output together, that the tenant has used since midnight UTC."""
    spent = func.sum(tenant_spend.c.input_tokens + tenant_spend.c.output_tokens)
    today = (tenant_spend.c.tenant == tenant, tenant_spend.c.day == func.current_date())
    return int(connection.scalar(select(spent).where(*today)) or 0)
