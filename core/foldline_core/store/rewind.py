"""Rewinding a session to an earlier turn, and forking a copy of it."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, delete, func, select, update

from foldline_core.errors import ConflictError
from foldline_core.messages.intake import ending_of
from foldline_core.runtime.job_kinds import JobKind, Wake
from foldline_core.store import jobs, sessions, tables, turns
from foldline_core.store.audits import sound_through
from foldline_core.store.copying import copy_rows
from foldline_core.store.long_term_tables import inserts, loans
from foldline_core.store.sessions import Address, Session
from foldline_core.store.tables import (
    audited_spans,
    audits,
    branches,
    corrections,
    erasures,
    facts,
    folds,
    pins,
    prompts,
    receipts,
    topics,
    versions,
)


def rows_from(pk: int, first: int) -> list[tuple[Table, ColumnElement[bool]]]:
    """Return each table that a rewind to before turn `first` loses work from, with the condition for those rows.

    Tables come before those that refer to them. What code can make again, such as the search index, is not listed.
    """
    later_versions = select(versions.c.number).where(versions.c.session == pk, versions.c.through_seq >= first)
    return [
        (tables.turns, tables.turns.c.seq >= first),
        (pins, pins.c.at_seq >= first),
        (corrections, corrections.c.seq >= first),
        (topics, topics.c.seen_through >= first),
        (versions, versions.c.through_seq >= first),
        (facts, facts.c.version.in_(later_versions)),
        (audits, audits.c.through_seq >= first),
        (audited_spans, audited_spans.c.last >= first),
    ]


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
    head = head_through(connection, session, last)
    audited_through = sound_through(connection, session, head["version"])
    for table, within in (
        *rows_from(pk, first),
        (folds, folds.c.at_seq > last),
        (inserts, inserts.c.at_seq > last),
        (receipts, receipts.c.last_seq > last),
    ):
        connection.execute(delete(table).where(table.c.session == pk, within))
    for table in (prompts, versions):
        connection.execute(update(table).where(table.c.session == pk, table.c.at_seq > last).values(at_seq=last))
    # A branch cannot be restored without the turns before it.
    later_branches = select(branches.c.holder).where(branches.c.session == pk, branches.c.first_seq > first)
    holders = tables.sessions
    connection.execute(delete(holders).where(holders.c.branch_of == pk, holders.c.pk.in_(later_branches)))
    prompt = session.prompt
    if last < session.prompt_turns or last == 0:
        connection.execute(delete(prompts).where(prompts.c.session == pk))
        prompt = 0
    sessions.change(
        connection,
        pk,
        **end_at(connection, session, last),
        **head,
        epoch=session.epoch + 1,
        prompt_turns=min(session.prompt_turns, last),
        prompt=prompt,
        indexed_through=min(session.indexed_through, last),
        topics_through=min(session.topics_through, last, (first_stale_topic or first) - 1),
        audited_through=min(audited_through, head["through_seq"]),
        erased_at=min(session.erased_at, last),
        queried_at=min(session.queried_at, last),
        consolidated_through=min(session.consolidated_through, last),
    )
    return jobs.owe(connection, pk, JobKind.INDEX)


def head_through(connection: Connection, session: Session, last: int) -> dict[str, int]:
    """Return the session's columns that name its versions, counting only the versions that end by turn `last`."""
    surviving = select(versions.c.number, versions.c.through_seq).where(
        versions.c.session == session.pk, versions.c.through_seq <= last
    )
    head = connection.execute(
        surviving.where(versions.c.status == "active").order_by(versions.c.number.desc()).limit(1)
    ).first()
    version, through_seq = head or (0, 0)
    held = connection.scalar(surviving.where(versions.c.status == "held"))
    rejected = connection.scalar(surviving.where(versions.c.number == session.rejected, versions.c.parent == version))
    return {"version": version, "through_seq": through_seq, "held": held or 0, "rejected": rejected or 0}


def end_at(connection: Connection, session: Session, last: int) -> dict[str, Any]:
    """Return the session's columns that describe its end, for when turn `last` has just become its newest."""
    end = turns.outline(connection, session.pk, last, last)
    newest = turns.load(connection, session, [last], digested=False, whole_up_to=0)
    return {
        "last_seq": last,
        "total_tokens": end[0].total_tokens if end else 0,
        "rounds": end[0].round if end else 0,
        "ending": ending_of(newest[0].message, newest[0].kind) if newest else "",
        "compact_through": 0,
        "active_at": connection.scalar(select(func.now())),
    }


def require_unused(session: Session) -> None:
    if session.last_seq or session.policy_json != "{}" or session.revision or session.prompt:
        raise ConflictError("session_exists", f"id: session {session.id!r} exists. Choose a new id, or delete it.")


def fork(connection: Connection, source: Session, target: Address, through: int) -> list[Wake]:
    """Copy the turns up to `through`, and the memory made from them, to a new session. Its search index is rebuilt."""
    copy = sessions.lock(connection, target, create=True)
    require_unused(copy)
    for table, later in rows_from(source.pk, through + 1):
        # The rewind below reads the later topics and audits, to see what has to be done again, before it deletes them.
        copy_rows(connection, table, source.pk, copy.pk, None if table in (topics, audits) else ~later)
    for table in (prompts, erasures, folds, inserts, loans):
        copy_rows(connection, table, source.pk, copy.pk)
    not_copied = ("pk", "tenant", "id", "indexed_through", "last_error", "error_source", "created_at", "active_at")
    columns = {name: value for name, value in source._asdict().items() if name not in not_copied}
    copy = sessions.change(connection, copy.pk, **columns | {"consolidated_through": 0})
    # The copied counters still describe the whole source session. A rewind moves them back to `through`.
    return rewind(connection, copy, through + 1) or jobs.owe(connection, copy.pk, JobKind.INDEX)
