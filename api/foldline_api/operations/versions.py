"""Comparing, reviewing, rolling back and rebuilding the versions of a memory."""

from typing import Literal

from sqlalchemy import Connection

from foldline_api.runtime.resources import Runtime
from foldline_core.memory.corrections import corrected
from foldline_core.memory.diff import Diff, diff
from foldline_core.memory.render import whole_text
from foldline_core.memory.snapshot import Memory
from foldline_core.runtime.job_kinds import JobKind
from foldline_core.store import corrections, jobs, sessions, status, versions
from foldline_core.store.sessions import Address, Session
from foldline_core.store.status import SessionStatus
from foldline_core.store.versions import Status, Version

VersionOrLatest = int | Literal["latest"]


def version_page(runtime: Runtime, address: Address, after: int, limit: int, wanted: Status | None) -> list[Version]:
    with runtime.snapshot() as connection:
        session = sessions.get(connection, address)
        page = versions.page(connection, session.pk, after=after, limit=limit, status=wanted)
        return [_as_shown(connection, session, each)[0] if _is_in_use(session, each) else each for each in page]


def _is_in_use(session: Session, version: Version) -> bool:
    return version.number in (session.version, session.held)


def _as_shown(connection: Connection, session: Session, version: Version) -> tuple[Version, Memory]:
    """Return a version with its memory: corrected if it is in use, and otherwise as it was written."""
    stored = versions.memory(connection, session.pk, version.number)
    shown = corrected(stored, corrections.current(connection, session.pk)) if _is_in_use(session, version) else stored
    return (version if shown is stored else version._replace(text=whole_text(shown))), shown


def get_with_memory(runtime: Runtime, address: Address, wanted: VersionOrLatest) -> tuple[Version, Memory]:
    with runtime.snapshot() as connection:
        session = sessions.get(connection, address)
        version = versions.get(connection, session.pk, session.version if wanted == "latest" else wanted)
        return _as_shown(connection, session, version)


def compare(runtime: Runtime, address: Address, wanted: VersionOrLatest, against: int | None) -> Diff:
    """Compare a version with another, by default the one that it was made from. Version 0 is the empty memory."""
    with runtime.snapshot() as connection:
        session = sessions.get(connection, address)
        new = versions.get(connection, session.pk, session.version if wanted == "latest" else wanted)
        if against:
            versions.get(connection, session.pk, against)  # This raises NotFoundError for an unknown version.
        old = new.made_from if against is None else against
        return diff(*(versions.corrected_memory(connection, session.pk, number) for number in (old, new.number)))


def review(runtime: Runtime, address: Address, number: int, *, approve: bool) -> Version:
    """Approve or reject a held version, and resume the work that waited for it."""
    with runtime.transaction() as (connection, wakes):
        session = sessions.lock(connection, address)
        versions.decide(connection, session, number, approve=approve)
        wakes += jobs.owe(connection, session.pk, JobKind.SUMMARIZE)
        return versions.get(connection, session.pk, number)


def reopen(runtime: Runtime, address: Address, number: int) -> Version:
    with runtime.engine.begin() as connection:
        session = sessions.lock(connection, address)
        versions.reopen(connection, session, number)
        return versions.get(connection, session.pk, number)


def roll_back_to(runtime: Runtime, address: Address, number: int) -> SessionStatus:
    """Make an earlier version the latest, and have the next read make a new fold."""
    with runtime.engine.begin() as connection:
        session = versions.roll_back(connection, sessions.lock_out_workers(connection, address), number)
        sessions.end_folds(connection, session.pk)
        return status.get(connection, address)


def rebuild_memory(runtime: Runtime, address: Address) -> SessionStatus:
    """Supersede every version, and have the workers make the memory again from the original turns."""
    with runtime.transaction() as (connection, wakes):
        session = versions.roll_back(connection, sessions.lock_out_workers(connection, address), 0)
        sessions.change(connection, session.pk, compact_through=session.last_seq)
        wakes += jobs.owe(connection, session.pk, JobKind.INDEX)
        return status.get(connection, address)
