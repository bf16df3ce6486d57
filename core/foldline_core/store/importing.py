"""An exported session, stored batch by batch. The records are untrusted.

No work is owed until the last record, or the workers would make again, at a model's price, what is still to come.
"""

import json
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import asdict, replace
from pydantic import ValidationError
from sqlalchemy import Connection, bindparam, delete, insert, select, update
from sqlalchemy.exc import IntegrityError

from foldline_core.errors import ConflictError, FoldlineError
from foldline_core.limits import PINS_PER_SESSION
from foldline_core.messages import intake
from foldline_core.messages.intake import Posted
from foldline_core.messages.validation import read_system
from foldline_core.messages.view import Format
from foldline_core.policy import Policy
from foldline_core.profiles import find_profile
from foldline_core.runtime.job_kinds import JobKind, Wake
from foldline_core.store import append, jobs, pins, sessions, tables, versions
from foldline_core.store.exporting import RECORD_TABLES
from foldline_core.store.sessions import Address, Session
from foldline_core.store.tables import imports
from foldline_core.transfer.checks import damaged, last_turn_named
from foldline_core.transfer.records import (
    AuditedSpanRecord,
    AuditRecord,
    Derived,
    End,
    Header,
    PromptRecord,
    Record,
    StopgapRecord,
    TurnRecord,
    VersionRecord,
)

Numbered = tuple[int, Record]


class Progress(NamedTuple):
    records: int
    done: bool


def store(
    connection: Connection, address: Address, file: str, batch: Sequence[Numbered], profiles: Path | None
) -> tuple[Progress, list[Wake]]:
    """Records that are stored already are skipped, so any batch of the same `file` may come again."""
    session, progress = _resume(connection, address, file, batch[0][0])
    new = [(number, record) for number, record in batch if number > progress.records]
    if not new:
        return progress, []
    ends = [progress.records] * progress.done + [number for number, record in new[:-1] if isinstance(record, End)]
    if ends:
        raise damaged(ends[0] + 1, "it comes after the end of the export")

    for format, group in groupby(new, lambda pair: pair[1].format if isinstance(pair[1], TurnRecord) else None):
        run = list(group)
        if format:
            session = _append(connection, session, [(n, r) for n, r in run if isinstance(r, TurnRecord)], format)
        for number, record in run:
            try:
                session = session if isinstance(record, TurnRecord) else _apply(connection, session, record, profiles)
            except (FoldlineError, ValueError) as error:
                raise damaged(number, error) from None
            except IntegrityError:
                raise damaged(number, "it repeats or contradicts an earlier record") from None

    progress = Progress(new[-1][0], isinstance(new[-1][1], End))
    for table in (tables.jobs, imports):
        connection.execute(delete(table).where(table.c.session == session.pk))
    state = _state(session)
    connection.execute(insert(imports).values(session=session.pk, file=file, state=state, **progress._asdict()))
    return progress, jobs.owe(connection, session.pk, JobKind.INDEX) if progress.done else []


def _state(session: Session) -> str:
    marks = (session.epoch, session.revision, session.last_seq, session.prompt, session.indexed_through)
    return " ".join(map(str, marks))


def _resume(connection: Connection, address: Address, file: str, start: int) -> tuple[Session, Progress]:
    session = sessions.lock(connection, address, create=True)
    row = connection.execute(select(imports).where(imports.c.session == session.pk)).first()
    unfinished = row is not None and not row.done and row.state == _state(session)
    progress = Progress(0, False)
    if row and row.file == file and (row.done or unfinished):
        progress = Progress(row.records, row.done)
    elif unfinished and start == 1:
        # It holds nothing but a part of another file, such as this one before a fault in it was mended.
        sessions.remove(connection, address)
        session = sessions.lock(connection, address, create=True)
    elif row or session.last_seq or session.policy_json != "{}" or session.revision or session.prompt:
        detail = (
            f"id: session {address.id!r} exists, and was not imported from this file. Choose a new id, or delete it."
        )
        raise ConflictError("session_exists", detail)
    if start > progress.records + 1:
        detail = f"start: {start} leaves a gap after record {progress.records}. Send from {progress.records + 1}."
        raise ConflictError("sequence_gap", detail, records=progress.records)
    return session, progress


def _append(connection: Connection, session: Session, run: Sequence[tuple[int, TurnRecord]], format: Format) -> Session:
    posted: list[Posted] = []
    for seq, (number, turn) in enumerate(run, session.last_seq + 1):
        if turn.seq != seq:
            raise damaged(number, f"it is turn {turn.seq}, where turn {seq} belongs")
        try:
            # A pinned message's pin has a record of its own, which knows whether it was removed since.
            posted.append(replace(intake.accept_one(turn.message, format, "message"), pin=None))
        except FoldlineError as error:
            raise damaged(number, error.detail) from None
    append.append(connection, session, append.align(connection, session, posted, format, None, None), format)
    own = (tables.turns.c.session == session.pk, tables.turns.c.seq == bindparam("turn"))
    times = [{"turn": turn.seq, "posted_at": turn.posted_at} for _, turn in run]
    connection.execute(update(tables.turns).where(*own), times)
    return sessions.get(connection, Address(session.tenant, session.id))


def _apply(
    connection: Connection, session: Session, record: Header | Derived | StopgapRecord | End, profiles: Path | None
) -> Session:
    if (named := last_turn_named(record)) > session.last_seq:
        raise ValueError(f"it names turn {named}, and only {session.last_seq} turns come before it")
    if isinstance(record, Header):
        return sessions.change(connection, session.pk, **_opening(record, profiles))
    if isinstance(record, StopgapRecord):
        versions.mark_unread(connection, session, record.first)
        return session
    if isinstance(record, End):
        if len(pins.current(connection, session.pk).kept) > PINS_PER_SESSION:
            raise ValueError(f"the file has more than the {PINS_PER_SESSION} pins that a session holds")
        audited = min(record.audited_through, session.through_seq)
        return sessions.end_folds(connection, session.pk, topics_through=record.topics_through, audited_through=audited)
    return _insert(connection, session, record)


def _opening(header: Header, profiles: Path | None) -> dict[str, Any]:
    try:
        policy = Policy.model_validate(header.policy)
    except ValidationError as error:
        fault = error.errors()[0]
        raise ValueError(f"policy.{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
    if policy.reserve >= policy.budget:
        raise ValueError("policy.reserve leaves nothing of the budget")
    find_profile(policy.profile, profiles)
    chosen = json.dumps(policy.model_dump(exclude_unset=True))
    return {"policy_json": chosen, "user_id": policy.user, "format": header.format, "created_at": header.created_at}


def _insert(connection: Connection, session: Session, record: Derived) -> Session:
    row: dict[str, Any] = {"session": session.pk, **asdict(record)}
    changes: dict[str, int] = {}
    found: dict[str, Any] = {}
    match record:
        case PromptRecord():
            if read_system(record.messages, record.format) != record.messages:
                raise ValueError("a prompt holds system messages only")
            row["number"] = changes["prompt"] = session.prompt + 1
        case VersionRecord():
            changes = _place_in_line(session, record)
            found = {name: row.pop(name) for name in ("learned", "retracted")}
        case AuditRecord():
            row["serious"] = sum(finding.serious for finding in record.findings)
        case AuditedSpanRecord():
            row["last"] = record.span.last
    connection.execute(insert(RECORD_TABLES[type(record)]), row)
    if any(found.values()):
        connection.execute(insert(tables.facts), {"session": session.pk, "version": row["number"], **found})
    return sessions.change(connection, session.pk, **changes) if changes else session


def _place_in_line(session: Session, version: VersionRecord) -> dict[str, int]:
    """How the session's row changes with it."""
    if version.number <= max(session.versions_made, version.parent, version.made_from):
        raise ValueError(f"version {version.number} is out of order")
    if version.through_seq != version.memory.through_seq or version.from_seq > version.through_seq + 1:
        raise ValueError(f"version {version.number} and its memory cover different turns")
    made = {"versions_made": version.number}
    if version.status not in ("active", "held"):
        return made
    if session.held or version.parent != session.version or version.through_seq < session.through_seq:
        raise ValueError(f"version {version.number} is {version.status}, but does not follow the active one before it")
    if version.status == "held":
        return {**made, "held": version.number}
    return {**made, "version": version.number, "through_seq": version.through_seq}
