"""Importing an export file, one batch of records at a time. The records are untrusted input.

No job is owed until the last record is stored. Otherwise the workers would pay a model to rebuild the versions that
later batches bring.
"""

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
    CorrectionRecord,
    Derived,
    End,
    ErasureRecord,
    Header,
    PromptRecord,
    Record,
    StopgapRecord,
    TurnRecord,
    VersionRecord,
)

Numbered = tuple[int, Record]
"""A record with its position in the file, counted from 1."""


class Progress(NamedTuple):
    """How many records of the file are stored, and whether that is all of them."""

    records: int
    done: bool


def store(
    connection: Connection, address: Address, file: str, batch: Sequence[Numbered], profiles: Path | None
) -> tuple[Progress, list[Wake]]:
    """Store one batch of the export whose hash is `file`.

    Records that are already stored are skipped, so retries are safe.
    """
    session, progress = _resume(connection, address, file, batch[0][0])
    new = [(number, record) for number, record in batch if number > progress.records]
    if not new:
        return progress, []
    early_ends = [number for number, record in new[:-1] if isinstance(record, End)]
    if progress.done or early_ends:
        end = progress.records if progress.done else early_ends[0]
        raise damaged(end + 1, "it comes after the end of the export")

    # Consecutive turns of one format are appended in one statement. Other records are stored one by one.
    for format, group in groupby(new, _turn_format):
        run = list(group)
        if format:
            turns = [(number, record) for number, record in run if isinstance(record, TurnRecord)]
            session = _append_turns(connection, session, turns, format)
        for number, record in run:
            if isinstance(record, TurnRecord):
                continue
            try:
                session = _apply(connection, session, record, profiles)
            except (FoldlineError, ValueError) as error:
                raise damaged(number, error) from None
            except IntegrityError:
                raise damaged(number, "it repeats or contradicts an earlier record") from None

    last_number, last_record = new[-1]
    progress = Progress(records=last_number, done=isinstance(last_record, End))
    # Appending turns marked the index job as owed, but it must wait for the end of the file.
    for table in (tables.jobs, imports):
        connection.execute(delete(table).where(table.c.session == session.pk))
    state = _fingerprint(session)
    connection.execute(insert(imports).values(session=session.pk, file=file, state=state, **progress._asdict()))
    wakes = jobs.owe(connection, session.pk, JobKind.INDEX) if progress.done else []
    return progress, wakes


def _turn_format(numbered: Numbered) -> Format | None:
    _, record = numbered
    return record.format if isinstance(record, TurnRecord) else None


def _fingerprint(session: Session) -> str:
    """Return a string that changes if anything else writes to the session between two batches."""
    counters = (session.epoch, session.revision, session.last_seq, session.prompt, session.indexed_through)
    return " ".join(map(str, counters))


def _resume(connection: Connection, address: Address, file: str, start: int) -> tuple[Session, Progress]:
    """Lock or create the session, and return it with the progress of this file's import.

    Raises ConflictError if the session holds other data, or if the record number `start` would leave a gap.
    """
    session = sessions.lock(connection, address, create=True)
    row = connection.execute(select(imports).where(imports.c.session == session.pk)).first()
    unfinished = row is not None and not row.done and row.state == _fingerprint(session)
    progress = Progress(records=0, done=False)
    if row and row.file == file and (row.done or unfinished):
        progress = Progress(row.records, row.done)
    elif unfinished and start == 1:
        # The session holds only an abandoned import, perhaps of this file before it was corrected. Start again.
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


def _append_turns(
    connection: Connection, session: Session, run: Sequence[tuple[int, TurnRecord]], format: Format
) -> Session:
    posted: list[Posted] = []
    for seq, (number, turn) in enumerate(run, session.last_seq + 1):
        if turn.seq != seq:
            raise damaged(number, f"it is turn {turn.seq}, where turn {seq} belongs")
        try:
            # Ignore the message's `pin` flag. The pin has its own record, which also says whether it was removed.
            posted.append(replace(intake.accept_one(turn.message, format, "message"), pin=None))
        except FoldlineError as error:
            raise damaged(number, error.detail) from None
    aligned = append.align(connection, session, posted, format, start=None, system=None)
    append.append(connection, session, aligned, format)
    own = (tables.turns.c.session == session.pk, tables.turns.c.seq == bindparam("turn"))
    times = [{"turn": turn.seq, "posted_at": turn.posted_at} for _, turn in run]
    connection.execute(update(tables.turns).where(*own), times)
    return sessions.get(connection, Address(session.tenant, session.id))


def _apply(
    connection: Connection, session: Session, record: Header | Derived | StopgapRecord | End, profiles: Path | None
) -> Session:
    """Store one record that is not a turn, and return the updated session. Raises ValueError if it is inconsistent."""
    if (named := last_turn_named(record)) > session.last_seq:
        raise ValueError(f"it names turn {named}, and only {session.last_seq} turns come before it")
    if isinstance(record, Header):
        return sessions.change(connection, session.pk, **_session_columns(record, profiles))
    if isinstance(record, StopgapRecord):
        versions.mark_unread(connection, session, record.first)
        return session
    if isinstance(record, End):
        if len(pins.current(connection, session.pk).kept) > PINS_PER_SESSION:
            raise ValueError(f"the file has more than the {PINS_PER_SESSION} pins that a session holds")
        audited = min(record.audited_through, session.through_seq)
        return sessions.end_folds(connection, session.pk, topics_through=record.topics_through, audited_through=audited)
    return _insert(connection, session, record)


def _session_columns(header: Header, profiles: Path | None) -> dict[str, Any]:
    """Validate the export's header, and return the columns of the session's row that it sets."""
    try:
        policy = Policy.model_validate(header.policy)
    except ValidationError as error:
        fault = error.errors()[0]
        raise ValueError(f"policy.{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
    if policy.reserve >= policy.budget:
        raise ValueError("policy.reserve leaves nothing of the budget")
    find_profile(policy.profile, profiles)
    return {**sessions.policy_columns(policy), "format": header.format, "created_at": header.created_at}


def _insert(connection: Connection, session: Session, record: Derived) -> Session:
    """Insert the record's row into its table, and return the updated session."""
    row: dict[str, Any] = {"session": session.pk, **asdict(record)}
    changes: dict[str, int] = {}
    facts: dict[str, Any] = {}
    match record:
        case PromptRecord():
            if read_system(record.messages, record.format) != record.messages:
                raise ValueError("a prompt holds system messages only")
            row["number"] = changes["prompt"] = session.prompt + 1
        case VersionRecord():
            changes = _version_counters(session, record)
            facts = {name: row.pop(name) for name in ("learned", "retracted")}
        case CorrectionRecord():
            row["seq"] = record.correction.item.note.seq
        case ErasureRecord():
            changes = {"last_erased": max(session.last_erased, record.seq, 1), "erased_at": session.last_seq}
        case AuditRecord():
            row["serious"] = sum(finding.serious for finding in record.findings)
        case AuditedSpanRecord():
            row["last"] = record.span.last
    connection.execute(insert(RECORD_TABLES[type(record)]), row)
    if any(facts.values()):
        connection.execute(insert(tables.facts), {"session": session.pk, "version": row["number"], **facts})
    return sessions.change(connection, session.pk, **changes) if changes else session


def _version_counters(session: Session, version: VersionRecord) -> dict[str, int]:
    """Check that the version follows those already imported, and return the session's counters that it changes."""
    if version.number <= max(session.versions_made, version.parent, version.made_from):
        raise ValueError(f"version {version.number} is out of order")
    if version.through_seq != version.memory.through_seq or version.from_seq > version.through_seq + 1:
        raise ValueError(f"version {version.number} and its memory cover different turns")
    made = {"versions_made": version.number}
    if version.status not in ("active", "held"):
        stops_work = (version.status, version.kind, version.parent) == ("rejected", "incremental", session.version)
        return {**made, "rejected": version.number} if stops_work and session.policy.review else made
    made["rejected"] = 0
    if session.held or version.parent != session.version or version.through_seq < session.through_seq:
        raise ValueError(f"version {version.number} is {version.status}, but does not follow the active one before it")
    if version.status == "held":
        return {**made, "held": version.number}
    return {**made, "version": version.number, "through_seq": version.through_seq}
