"""Comparing, reviewing, rolling back and rebuilding the versions of a memory."""

from typing import Literal

from foldline_api.runtime.resources import Runtime
from foldline_core.memory.diff import Diff, diff
from foldline_core.memory.snapshot import Memory
from foldline_core.runtime.job_kinds import JobKind
from foldline_core.store import jobs, sessions, status, versions
from foldline_core.store.sessions import Address
from foldline_core.store.status import SessionStatus
from foldline_core.store.versions import Version

VersionOrLatest = int | Literal["latest"]


def get_with_memory(runtime: Runtime, address: Address, wanted: VersionOrLatest) -> tuple[Version, Memory]:
    with runtime.snapshot() as connection:
        session = sessions.get(connection, address)
        version = versions.get(connection, session.pk, session.version if wanted == "latest" else wanted)
        return version, versions.memory(connection, session.pk, version.number)


def compare(runtime: Runtime, address: Address, wanted: VersionOrLatest, against: int | None) -> Diff:
    """Compare a version with another, by default the one that it was made from. Version 0 is the empty memory."""
    with runtime.snapshot() as connection:
        session = sessions.get(connection, address)
        new = versions.get(connection, session.pk, session.version if wanted == "latest" else wanted)
        if against:
            versions.get(connection, session.pk, against)  # This raises NotFoundError for an unknown version.
        old = new.made_from if against is None else against
        return diff(versions.memory(connection, session.pk, old), versions.memory(connection, session.pk, new.number))


def review(runtime: Runtime, address: Address, number: int, *, approve: bool) -> Version:
    """Approve or reject a held version, and resume the work that waited for it."""
    with runtime.transaction() as (connection, wakes):
        session = sessions.lock(connection, address)
        versions.decide(connection, session, number, approve=approve)
        wakes += jobs.owe(connection, session.pk, JobKind.SUMMARIZE)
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
