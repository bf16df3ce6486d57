"""Versions, which are immutable snapshots of the memory.

A session's active versions form one chain, each pointing to its parent. The newest is the "head", and the session's row
has its number. A version is `held` while it awaits review, `rejected` if the review turned it down, and `superseded`
once a repair or a rollback has removed it from the chain.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter
from typing import Literal, NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection, Text, bindparam, insert, select, tuple_, type_coerce, update

from foldline_core.errors import ConflictError, NotFoundError
from foldline_core.memory.corrections import corrected, corrected_facts
from foldline_core.memory.snapshot import LOCAL, Fact, Memory
from foldline_core.store import audits, corrections, sessions
from foldline_core.store.sessions import OvertakenError, Session
from foldline_core.store.tables import facts, versions

VersionKind = Literal["incremental", "archive", "repair", "redo"]
Status = Literal["active", "held", "superseded", "rejected"]


class Version(NamedTuple):
    """A row of `versions`, without the structured memory, which `memory` loads separately."""

    number: int
    parent: int
    made_from: int
    kind: VersionKind
    status: Status
    from_seq: int
    through_seq: int
    at_seq: int
    author: str
    input_tokens: int
    output_tokens: int
    reasons: tuple[str, ...]
    created_at: datetime
    text: str


@dataclass(frozen=True)
class Draft:
    """A version that a worker has made and not yet published."""

    kind: VersionKind
    memory: Memory
    text: str
    author: str = LOCAL
    input_tokens: int = 0
    output_tokens: int = 0
    learned: Sequence[Fact] = ()
    retracted: Sequence[Fact] = ()
    reasons: Sequence[str] = ()
    """Why the version must be held for review. If there are none, it becomes active at once."""


_IN_SESSION = versions.c.session == bindparam("pk")
_REJECTED = versions.c.status == "rejected"
_SUMMARIZING_KINDS: tuple[VersionKind, ...] = ("incremental", "redo")
_SELECT = select(*(versions.c[name] for name in Version._fields)).where(_IN_SESSION)
_MEMORY = select(versions.c.memory).where(_IN_SESSION, versions.c.number == bindparam("version"))


def get(connection: Connection, pk: int, number: int) -> Version:
    """Return the version with this number. Raises NotFoundError if there is none."""
    row = connection.execute(_SELECT.where(versions.c.number == number), {"pk": pk}).first()
    if row is None:
        named = f"version {number}" if number else "version yet"
        raise NotFoundError("version_not_found", f"This session has no {named}. GET /summaries lists its versions.")
    return Version._make(row)


def memory(connection: Connection, pk: int, number: int) -> Memory:
    """Return a version's memory; version 0 is the empty memory. Raises OvertakenError if a rewind has deleted it."""
    found: Memory | None = connection.scalar(_MEMORY, {"pk": pk, "version": number}) if number else Memory()
    if found is None:
        raise OvertakenError
    return found


def forgotten(connection: Connection, of: Sequence[Session]) -> list[tuple[int, int]]:
    """Return the fingerprints of the values that the user has asked these sessions to forget."""
    heads = tuple_(versions.c.session, versions.c.number).in_([(each.pk, each.version) for each in of if each.version])
    # Few memories have any, so the others are not sent and decoded.
    has_any = type_coerce(versions.c.memory, Text).contains('"forgotten":[[')
    return [
        each
        for found in connection.scalars(select(versions.c.memory).where(heads, has_any))
        for each in found.forgotten
    ]


def corrected_memory(connection: Connection, pk: int, number: int) -> Memory:
    """Return a version's memory as a reader gets it, with the caller's corrections."""
    return corrected(memory(connection, pk, number), corrections.current(connection, pk))


def page(connection: Connection, pk: int, *, after: int, limit: int, status: Status | None = None) -> list[Version]:
    """Return up to `limit` versions whose numbers are above `after`, oldest first."""
    query = _SELECT.where(versions.c.number > after).order_by(versions.c.number).limit(limit)
    if status:
        query = query.where(versions.c.status == status)
    return [Version._make(row) for row in connection.execute(query, {"pk": pk})]


def head_at(connection: Connection, pk: int, seq: int) -> int:
    """Return the number of the version that was the head at turn `seq`, or 0 if there was none."""
    published = versions.c.status.in_(("active", "superseded")) & (versions.c.at_seq <= seq)
    query = select(versions.c.number).where(versions.c.session == pk, published).order_by(versions.c.number.desc())
    return connection.scalar(query.limit(1)) or 0


def rejected_after_head(connection: Connection, session: Session) -> list[Version]:
    """Return the summarize job's versions that were made after the head and rejected in review."""
    query = _SELECT.where(versions.c.parent == session.version, _REJECTED, versions.c.kind.in_(_SUMMARIZING_KINDS))
    query = query.where(versions.c.number > session.version)
    return [Version._make(row) for row in connection.execute(query, {"pk": session.pk})]


def last_rejected(connection: Connection, pk: int, kind: VersionKind) -> Memory:
    """Return the memory of the newest rejected version of this kind, or an empty memory if there is none."""
    query = select(versions.c.memory).where(_IN_SESSION, _REJECTED, versions.c.kind == kind)
    return connection.scalar(query.order_by(versions.c.number.desc()).limit(1), {"pk": pk}) or Memory()


def fact_history(connection: Connection, pk: int, *, newest: int) -> list[Fact]:
    """Return the facts that the last `newest` active versions learned and no audit retracted, in turn order."""
    active = select(facts.c.learned, facts.c.retracted).join(versions).where(_IN_SESSION, versions.c.status == "active")
    rows = connection.execute(active.order_by(facts.c.version.desc()).limit(newest), {"pk": pk}).all()
    identity = attrgetter("owner", "label", "value", "seq")
    retracted = {identity(fact) for row in rows for fact in row.retracted}
    learned = [fact for row in reversed(rows) for fact in row.learned if identity(fact) not in retracted]
    return sorted(learned, key=lambda fact: fact.seq)


def corrected_fact_history(connection: Connection, pk: int, *, newest: int) -> list[Fact]:
    """Return the fact history without the facts that the caller's corrections hide."""
    return corrected_facts(fact_history(connection, pk, newest=newest), corrections.current(connection, pk))


def publish(connection: Connection, seen: Session, draft: Draft) -> Session:
    """Store `draft` as the new head, or hold it for review, and return the updated session.

    Raises OvertakenError if the head or the epoch has changed since `seen` was read, or if another version is held.
    """
    session = sessions.hold(connection, seen, lock=True)
    if session.version != seen.version or session.held:
        raise OvertakenError
    number = session.versions_made + 1
    # A repair is inserted as held even if it needs no review. `_supersede_head` then activates it.
    status = "held" if draft.reasons or draft.kind == "repair" else "active"
    row = {
        "session": session.pk,
        "number": number,
        "parent": session.version,
        "made_from": session.version,
        "status": status,
        "from_seq": session.through_seq + 1,
        "through_seq": draft.memory.through_seq,
        "at_seq": session.last_seq,
        "kind": draft.kind,
        "memory": draft.memory,
        "text": draft.text,
        "author": draft.author,
        "reasons": draft.reasons,
        "input_tokens": draft.input_tokens,
        "output_tokens": draft.output_tokens,
    }
    connection.execute(insert(versions), row)
    if draft.learned or draft.retracted:
        found = {"learned": draft.learned, "retracted": draft.retracted}
        connection.execute(insert(facts), {"session": session.pk, "version": number, **found})
    if draft.reasons:
        return sessions.change(connection, session.pk, versions_made=number, held=number, rejected=0)
    return _make_head(connection, session, number, draft.kind, draft.memory.through_seq)


def _make_head(connection: Connection, session: Session, number: int, kind: VersionKind, through_seq: int) -> Session:
    if kind == "repair":
        _supersede_head(connection, session, number)
    made = max(session.versions_made, number)
    head = {"version": number, "versions_made": made, "held": 0, "rejected": 0, "through_seq": through_seq}
    # Readers normally keep their fold, and so their prompt cache. They must see a repair at once, though, and also the
    # result of a compaction if no turn has been posted since it was requested.
    if kind == "repair" or session.compact_through == session.last_seq:
        return sessions.end_folds(connection, session.pk, **head)
    return sessions.change(connection, session.pk, **head)


def _supersede_head(connection: Connection, session: Session, number: int) -> None:
    """Put the repair `number` in the head's place in the chain, and move the head's fact history to it."""
    old_head = get(connection, session.pk, session.version)
    _update(connection, session.pk, old_head.number, status="superseded")
    _update(connection, session.pk, number, status="active", parent=old_head.parent, from_seq=old_head.from_seq)
    both = (facts.c.session == session.pk, facts.c.version.in_((old_head.number, number)))
    rows = connection.execute(facts.delete().where(*both).returning(facts.c.learned, facts.c.retracted)).all()
    merged = {name: [fact for row in rows for fact in getattr(row, name)] for name in ("learned", "retracted")}
    connection.execute(insert(facts), {"session": session.pk, "version": number, **merged})


def _update(connection: Connection, pk: int, number: int, **values: object) -> None:
    connection.execute(update(versions).where(versions.c.session == pk, versions.c.number == number).values(values))


def mark_unread(connection: Connection, session: Session, first: int) -> None:
    """Note, in an imported session's head and held versions, that no model has read the turns from `first` on."""
    for number in filter(None, (session.version, session.held)):
        stored = memory(connection, session.pk, number)
        if first <= stored.read_through:
            _update(connection, session.pk, number, memory=replace(stored, unread_from=first))


def decide(connection: Connection, session: Session, number: int, *, approve: bool) -> None:
    """Approve or reject a held version. The caller must hold the session's lock."""
    version = get(connection, session.pk, number)
    if version.status != "held":
        raise ConflictError("version_not_held", f"Version {number} is {version.status}; only a held one is reviewed.")
    _update(connection, session.pk, number, status="active" if approve else "rejected", at_seq=session.last_seq)
    if approve:
        _make_head(connection, session, number, version.kind, version.through_seq)
    else:
        sessions.change(connection, session.pk, held=0, rejected=number if version.kind == "incremental" else 0)


def reopen(connection: Connection, session: Session, number: int) -> None:
    """Hold a rejected version for review again. The caller must hold the session's lock."""
    version = get(connection, session.pk, number)
    if version.status != "rejected":
        raise ConflictError("version_not_rejected", f"Version {number} is {version.status}, and not rejected.")
    if session.held or version.parent != session.version:
        newer = session.held or session.version
        raise ConflictError("version_outdated", f"Version {newer} has taken the place of version {number}.")
    _update(connection, session.pk, number, status="held")
    sessions.change(connection, session.pk, held=number, rejected=0)


def roll_back(connection: Connection, session: Session, number: int) -> Session:
    """Make an earlier active version the head; 0 returns to the empty memory.

    Call `sessions.lock_out_workers` first.
    """
    through_seq = 0
    if number:
        version = get(connection, session.pk, number)
        if version.status != "active":
            detail = f"Version {number} is {version.status}. Roll back to an active version, or POST /rebuild."
            raise ConflictError("version_not_active", detail)
        through_seq = version.through_seq
    # A rejected version is superseded too, or it would keep the workers from summarizing the same turns again.
    later = (versions.c.session == session.pk, versions.c.number > number)
    connection.execute(update(versions).where(*later).values(status="superseded"))
    if not number:
        audits.remove_spans(connection, session.pk)
    return sessions.change(
        connection,
        session.pk,
        version=number,
        held=0,
        rejected=0,
        through_seq=through_seq,
        audited_through=min(audits.sound_through(connection, session, number), through_seq),
        compact_through=0,
        epoch=session.epoch + 1,
    )
