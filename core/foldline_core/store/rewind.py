"""Rewinding a session to an earlier turn, and forking a copy of it."""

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
    """Delete the turns from `first` on, and all that was derived from them. Call `sessions.lock_out_workers` first.

    Folds from before that turn stay valid, so a reader that regenerates a reply keeps its prompt cache.
    """
    pk, last = session.pk, first - 1
    if last >= session.last_seq:
        return []
    # A topic shift that was judged with the help of deleted turns has to be judged again.
    first_stale_topic = connection.scalar(
        select(func.min(topics.c.first)).where(topics.c.session == pk, topics.c.seen_through > last)
    )
    surviving = select(versions.c.number, versions.c.through_seq).where(
        versions.c.session == pk, versions.c.through_seq <= last
    )
    head = connection.execute(
        surviving.where(versions.c.status == "active").order_by(versions.c.number.desc()).limit(1)
    ).first()
    version, through_seq = head or (0, 0)
    held = connection.scalar(surviving.where(versions.c.status == "held"))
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
        topics_through=min(session.topics_through, last, (first_stale_topic or first) - 1),
        audited_through=min(audited_through, through_seq),
        compact_through=0,
        active_at=connection.scalar(select(func.now())),
    )
    return jobs.owe(connection, pk, JobKind.INDEX)


def fork(connection: Connection, source: Session, target: Address, through: int) -> list[Wake]:
    """Copy the turns up to `through`, and the memory made from them, to a new session. Its search index is rebuilt."""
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
    not_copied = ("pk", "tenant", "id", "indexed_through", "last_error", "error_source", "created_at", "active_at")
    columns = {name: value for name, value in source._asdict().items() if name not in not_copied}
    copy = sessions.change(connection, copy.pk, **columns)
    # The copied counters still describe the whole source session. A rewind moves them back to `through`.
    return rewind(connection, copy, through + 1) or jobs.owe(connection, copy.pk, JobKind.INDEX)


def _copy(connection: Connection, table: Table, within: ColumnElement[bool], source: int, target: int) -> None:
    """Copy the table's rows that satisfy `within` from the session `source` to the session `target`."""
    rest = [column for column in table.c if column.name != "session"]
    rows = select(literal(target), *rest).where(table.c.session == source, within)
    connection.execute(insert(table).from_select(["session", *(column.name for column in rest)], rows))
