"""Taking turns back, and copying a session up to a turn."""

from sqlalchemy import ColumnElement, Connection, Table, delete, func, insert, literal, select, true, update

from foldline_core.errors import ConflictError
from foldline_core.messages.intake import ending_of
from foldline_core.runtime.job_kinds import JobKind, Wake
from foldline_core.store import jobs, sessions, tables, turns
from foldline_core.store.audits import sound_through
from foldline_core.store.sessions import Address, Session
from foldline_core.store.tables import (
    audited_spans,
    audits,
    facts,
    folds,
    pins,
    prompts,
    receipts,
    topics,
    versions,
)


def rewind(connection: Connection, session: Session, first: int) -> list[Wake]:
    """Remove the turns from `first` on and all that rests on them. The caller has locked the workers out.

    A fold from before the cut stands, so regenerating a reply costs the reader no cache.
    """
    pk, last = session.pk, first - 1
    if last >= session.last_seq:
        return []
    unsure = connection.scalar(
        select(func.min(topics.c.first)).where(topics.c.session == pk, topics.c.seen_through > last)
    )
    line = select(versions.c.number, versions.c.through_seq).where(
        versions.c.session == pk, versions.c.through_seq <= last
    )
    head = connection.execute(
        line.where(versions.c.status == "active").order_by(versions.c.number.desc()).limit(1)
    ).first()
    version, through_seq = head or (0, 0)
    held = connection.scalar(line.where(versions.c.status == "held"))
    audited_through = sound_through(connection, session, version)
    for column in (
        tables.turns.c.seq,
        versions.c.through_seq,
        folds.c.at_seq,
        pins.c.at_seq,
        receipts.c.last_seq,
        topics.c.seen_through,
        audits.c.through_seq,
    ):
        connection.execute(delete(column.table).where(column.table.c.session == pk, column > last))
    for table in (prompts, versions):
        connection.execute(update(table).where(table.c.session == pk, table.c.at_seq > last).values(at_seq=last))
    prompt = session.prompt
    if last < session.prompt_turns or last == 0:
        connection.execute(delete(prompts).where(prompts.c.session == pk))
        prompt = 0

    end = turns.outline(connection, pk, last, last)
    newest = turns.load(connection, session, [last], digested=False, whole_up_to=0)
    sessions.change(
        connection,
        pk,
        epoch=session.epoch + 1,
        last_seq=last,
        total_tokens=end[0].total_tokens if end else 0,
        rounds=end[0].round if end else 0,
        ending=ending_of(newest[0].message, newest[0].kind) if newest else "",
        prompt_turns=min(session.prompt_turns, last),
        prompt=prompt,
        version=version,
        held=held or 0,
        through_seq=through_seq,
        indexed_through=min(session.indexed_through, last),
        topics_through=min(session.topics_through, last, (unsure or first) - 1),
        audited_through=min(audited_through, through_seq),
        compact_through=0,
        active_at=connection.scalar(select(func.now())),
    )
    return jobs.owe(connection, pk, JobKind.INDEX)


def fork(connection: Connection, source: Session, target: Address, through: int) -> list[Wake]:
    """Make a new session of the turns up to `through`, with the memory made from them. It is indexed anew."""
    copy = sessions.lock(connection, target, create=True)
    if copy.last_seq or copy.policy_json != "{}" or copy.revision or copy.prompt:
        raise ConflictError("session_exists", f"id: session {target.id!r} exists. Choose a new id, or delete it.")
    kept = select(versions.c.number).where(versions.c.session == source.pk, versions.c.through_seq <= through)
    for table, within in (
        (tables.turns, tables.turns.c.seq <= through),
        (prompts, true()),
        (pins, pins.c.at_seq <= through),
        (topics, topics.c.first <= through),
        (versions, versions.c.through_seq <= through),
        (facts, facts.c.version.in_(kept)),
        (audits, true()),
        (audited_spans, audited_spans.c.last <= through),
    ):
        _copy(connection, table, within, source.pk, copy.pk)
    own = ("pk", "tenant", "id", "indexed_through", "last_error", "error_source", "created_at", "active_at")
    copy = sessions.change(connection, copy.pk, **{k: v for k, v in source._asdict().items() if k not in own})
    return rewind(connection, copy, through + 1) or jobs.owe(connection, copy.pk, JobKind.INDEX)


def _copy(connection: Connection, table: Table, within: ColumnElement[bool], source: int, target: int) -> None:
    rest = [column for column in table.c if column.name != "session"]
    rows = select(literal(target), *rest).where(table.c.session == source, within)
    connection.execute(insert(table).from_select(["session", *(column.name for column in rest)], rows))
