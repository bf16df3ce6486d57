"""Versions: immutable snapshots of the memory. The active ones form one line, whose head the session row names."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection, bindparam, insert, select, update

from foldline_core.errors import ConflictError, NotFoundError
from foldline_core.memory.snapshot import LOCAL, Fact, Memory
from foldline_core.store import audits, sessions
from foldline_core.store.sessions import OvertakenError, Session
from foldline_core.store.tables import facts, versions

VersionKind = Literal["incremental", "archive", "repair", "redo"]
Status = Literal["active", "held", "superseded", "rejected"]


class Version(NamedTuple):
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
    kind: VersionKind
    memory: Memory
    text: str
    author: str = LOCAL
    input_tokens: int = 0
    output_tokens: int = 0
    learned: Sequence[Fact] = ()
    retracted: Sequence[Fact] = ()
    reasons: Sequence[str] = ()
    """Any reason holds the version for review."""


_OWN = versions.c.session == bindparam("pk")
_REJECTED = versions.c.status == "rejected"
_FOLDS: tuple[VersionKind, ...] = ("incremental", "redo")
_SELECT = select(*(versions.c[name] for name in Version._fields)).where(_OWN)
_MEMORY = select(versions.c.memory).where(_OWN, versions.c.number == bindparam("version"))


def get(connection: Connection, pk: int, number: int) -> Version:
    row = connection.execute(_SELECT.where(versions.c.number == number), {"pk": pk}).first()
    if row is None:
        named = f"version {number}" if number else "version yet"
        raise NotFoundError("version_not_found", f"This session has no {named}. GET /summaries lists its versions.")
    return Version._make(row)


def memory(connection: Connection, pk: int, number: int) -> Memory:
    """Version 0 is the empty memory."""
    found: Memory | None = connection.scalar(_MEMORY, {"pk": pk, "version": number}) if number else Memory()
    if found is None:
        raise OvertakenError
    return found


def page(connection: Connection, pk: int, *, after: int, limit: int, status: Status | None = None) -> list[Version]:
    query = _SELECT.where(versions.c.number > after).order_by(versions.c.number).limit(limit)
    if status:
        query = query.where(versions.c.status == status)
    return [Version._make(row) for row in connection.execute(query, {"pk": pk})]


def head_at(connection: Connection, pk: int, seq: int) -> int:
    """The latest version that a reader could have had at turn `seq`."""
    published = versions.c.status.in_(("active", "superseded")) & (versions.c.at_seq <= seq)
    query = select(versions.c.number).where(versions.c.session == pk, published).order_by(versions.c.number.desc())
    return connection.scalar(query.limit(1)) or 0


def rejected_after_head(connection: Connection, session: Session) -> list[Version]:
    """The folds that a reviewer turned down since the head was made."""
    query = _SELECT.where(versions.c.number > session.version, _REJECTED, versions.c.kind.in_(_FOLDS))
    return [Version._make(row) for row in connection.execute(query, {"pk": session.pk})]


def last_rejected(connection: Connection, pk: int, kind: VersionKind) -> Memory:
    query = select(versions.c.memory).where(_OWN, _REJECTED, versions.c.kind == kind)
    return connection.scalar(query.order_by(versions.c.number.desc()).limit(1), {"pk": pk}) or Memory()


def fact_history(connection: Connection, pk: int, *, newest: int) -> list[Fact]:
    """Every fact that the `newest` active versions learned and no audit took back, in turn order."""
    active = select(facts.c.learned, facts.c.retracted).join(versions).where(_OWN, versions.c.status == "active")
    rows = connection.execute(active.order_by(facts.c.version.desc()).limit(newest), {"pk": pk}).all()
    false = {(fact.owner, fact.label, fact.value, fact.seq) for row in rows for fact in row.retracted}
    learned = (fact for row in reversed(rows) for fact in row.learned)
    return sorted((f for f in learned if (f.owner, f.label, f.value, f.seq) not in false), key=lambda fact: fact.seq)


def publish(connection: Connection, seen: Session, draft: Draft) -> Session:
    """Put `draft` at the head of the line, if the head and the epoch are still those of `seen`."""
    session = sessions.hold(connection, seen, lock=True)
    if session.version != seen.version or session.held:
        raise OvertakenError
    number = session.versions_made + 1
    row = {
        "session": session.pk,
        "number": number,
        "parent": session.version,
        "made_from": session.version,
        "status": "held",
        "from_seq": session.through_seq + 1,
        "through_seq": draft.memory.through_seq,
        "at_seq": session.last_seq,
        **{name: getattr(draft, name) for name in ("kind", "memory", "text", "author", "reasons")},
        "input_tokens": draft.input_tokens,
        "output_tokens": draft.output_tokens,
    }
    connection.execute(
        insert(versions), row if draft.reasons or draft.kind == "repair" else {**row, "status": "active"}
    )
    if draft.learned or draft.retracted:
        found = {"learned": draft.learned, "retracted": draft.retracted}
        connection.execute(insert(facts), {"session": session.pk, "version": number, **found})
    if draft.reasons:
        return sessions.change(connection, session.pk, versions_made=number, held=number)
    return _advance(connection, session, number, draft.kind, draft.memory.through_seq)


def _advance(connection: Connection, session: Session, number: int, kind: VersionKind, through_seq: int) -> Session:
    if kind == "repair":
        _take_place_of_head(connection, session, number)
    # What a compaction brings is shown at once, as long as the reader has not moved on.
    afresh = kind == "repair" or session.compact_through == session.last_seq
    head = {"version": number, "versions_made": number, "held": 0, "through_seq": through_seq}
    return (sessions.end_folds if afresh else sessions.change)(connection, session.pk, **head)


def _take_place_of_head(connection: Connection, session: Session, number: int) -> None:
    """A repair stands in the line where the drifted version stood, and takes over its part of the record."""
    drifted = get(connection, session.pk, session.version)
    _set(connection, session.pk, drifted.number, status="superseded")
    _set(connection, session.pk, number, status="active", parent=drifted.parent, from_seq=drifted.from_seq)
    both = (facts.c.session == session.pk, facts.c.version.in_((drifted.number, number)))
    rows = connection.execute(facts.delete().where(*both).returning(facts.c.learned, facts.c.retracted)).all()
    merged = {name: [fact for row in rows for fact in getattr(row, name)] for name in ("learned", "retracted")}
    connection.execute(insert(facts), {"session": session.pk, "version": number, **merged})


def _set(connection: Connection, pk: int, number: int, **values: object) -> None:
    connection.execute(update(versions).where(versions.c.session == pk, versions.c.number == number).values(values))


def mark_unread(connection: Connection, session: Session, first: int) -> None:
    """Notes in an imported session's newest versions that no model has read the turns from `first` on."""
    for number in filter(None, (session.version, session.held)):
        stored = memory(connection, session.pk, number)
        if first <= stored.read_through:
            _set(connection, session.pk, number, memory=replace(stored, unread_from=first))


def decide(connection: Connection, session: Session, number: int, *, approve: bool) -> None:
    """The caller holds the session's lock."""
    version = get(connection, session.pk, number)
    if version.status != "held":
        raise ConflictError("version_not_held", f"Version {number} is {version.status}; only a held one is reviewed.")
    _set(connection, session.pk, number, status="active" if approve else "rejected", at_seq=session.last_seq)
    if approve:
        _advance(connection, session, number, version.kind, version.through_seq)
    else:
        sessions.change(connection, session.pk, held=0)


def roll_back(connection: Connection, session: Session, number: int) -> Session:
    """Make an earlier active version the head; 0 starts again from nothing. The caller has locked the workers out."""
    through_seq = 0
    if number:
        version = get(connection, session.pk, number)
        if version.status != "active":
            detail = f"Version {number} is {version.status}. Roll back to an active version, or POST /rebuild."
            raise ConflictError("version_not_active", detail)
        through_seq = version.through_seq
    later = (versions.c.session == session.pk, versions.c.number > number, versions.c.status.in_(("active", "held")))
    connection.execute(update(versions).where(*later).values(status="superseded"))
    if not number:
        audits.remove_spans(connection, session.pk)
    return sessions.change(
        connection,
        session.pk,
        version=number,
        held=0,
        through_seq=through_seq,
        audited_through=min(audits.sound_through(connection, session, number), through_seq),
        compact_through=0,
        epoch=session.epoch + 1,
    )
