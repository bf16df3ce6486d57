"""The job queue: one row for each session and kind of job that is owed.

A worker claims a row under a lease, and then finishes it, releases it or backs off. A Celery message only tells a
worker to try a claim. Functions that return a list of `Wake` leave it to the caller to send those after commit.
"""

import secrets
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, Interval, bindparam, case, delete, func, or_, select, tuple_, update
from sqlalchemy.dialects.postgresql import insert

from foldline_core.runtime.job_kinds import JobKind, Wake
from foldline_core.store.tables import jobs

# Both caps were set by hand. Lower ones retry a hopeless job more often; higher ones delay recovery from an outage.
MAX_BACKOFF_SECONDS = 30
"""The longest pause before a job that raised an error is retried."""
MAX_CRASH_BACKOFF_DOUBLINGS = 4
"""How many times the pause may double for a job that keeps killing its worker. The pause starts at one lease."""


class Claim(NamedTuple):
    """A worker's lease on one job."""

    session: int
    kind: JobKind
    lease: str
    """A random token that identifies this lease."""
    asked: int
    """The row's `asked` counter at the time of the claim. If it has grown since, the job must run again."""
    attempts: int


_THIS_JOB = (jobs.c.session == bindparam("pk")) & (jobs.c.kind == bindparam("job"))
_STILL_LEASED = _THIS_JOB & (jobs.c.lease == bindparam("held"))
_CLAIMABLE = (jobs.c.due_at <= func.now()) & or_(jobs.c.lease_until.is_(None), jobs.c.lease_until < func.now())
_DURATION = bindparam("duration", type_=Interval)
_LEASE_END = func.now() + _DURATION
_RELEASED = {"lease": None, "lease_until": None, "woken_at": func.now()}
# A job that crashes its worker cannot back off afterwards. So a claim that takes over an expired lease postpones the
# next attempt in advance. The pause is jittered, so that such a job is not retried together with the healthy jobs that
# crashed with it.
_LEASES_TO_WAIT = func.power(2, func.least(jobs.c.attempts - 1, MAX_CRASH_BACKOFF_DOUBLINGS)) * (1 + func.random())
_DUE_AFTER_CLAIM = case(
    (jobs.c.lease.is_(None), jobs.c.due_at), else_=func.now() + _DURATION.op("*", precedence=8)(_LEASES_TO_WAIT)
)

OWE = (
    insert(jobs)
    .on_conflict_do_update(
        index_elements=[jobs.c.session, jobs.c.kind],
        set_={
            "asked": jobs.c.asked + 1,
            "deferred": False,
            # Only a deferred job becomes due at once. A failing job keeps its backoff however many turns arrive.
            **{
                name: case((jobs.c.deferred, func.now()), else_=jobs.c[name])
                for name in ("due_at", "owed_at", "woken_at")
            },
        },
    )
    .returning(jobs.c.woken_at == func.now())
)
"""The upsert behind `owe`, which `append` also embeds. It returns whether a worker needs to be woken."""
_CLAIM = (
    update(jobs)
    .where(_THIS_JOB, _CLAIMABLE)
    .values(
        lease=bindparam("held"),
        lease_until=_LEASE_END,
        due_at=_DUE_AFTER_CLAIM,
        attempts=jobs.c.attempts + 1,
        deferred=False,
    )
    .returning(jobs.c.asked, jobs.c.attempts)
)
_NOT_ASKED_AGAIN = _STILL_LEASED & (jobs.c.asked == bindparam("seen"))
_FINISH = delete(jobs).where(_NOT_ASKED_AGAIN)
_RELEASE = update(jobs).where(_STILL_LEASED).values(attempts=0, due_at=func.now(), **_RELEASED)
_RESTART = _RELEASE.values(owed_at=func.now())


def owe(connection: Connection, pk: int, kind: JobKind) -> list[Wake]:
    """Mark the job as owed. Returns its wake-up, or nothing if it is already queued, running or awaiting a retry."""
    return [Wake(pk, kind)] if connection.scalar(OWE, {"session": pk, "kind": kind}) else []


def defer(connection: Connection, pk: int, kind: JobKind, pause: timedelta) -> None:
    """Schedule the job to run after `pause`, when the sweep will wake it. An existing job keeps its schedule."""
    row = {"session": pk, "kind": kind, "deferred": True, "due_at": func.now() + pause}
    # Advancing `asked` makes a job that is about to finish run once more. It does not affect a deferred job.
    again = {"asked": jobs.c.asked + 1}
    connection.execute(insert(jobs).values(row).on_conflict_do_update(index_elements=["session", "kind"], set_=again))


def claim(connection: Connection, wake: Wake, duration: timedelta) -> Claim | None:
    """Take a lease on the job for `duration`.

    Returns None if it is not owed, not yet due, or leased to another worker.
    """
    lease = secrets.token_hex(8)
    row = connection.execute(
        _CLAIM, {"pk": wake.session, "job": wake.kind, "held": lease, "duration": duration}
    ).first()
    if row is None:
        return None
    return Claim(session=wake.session, kind=wake.kind, lease=lease, asked=row.asked, attempts=row.attempts)


def _parameters(held: Claim) -> dict[str, object]:
    return {"pk": held.session, "job": held.kind, "held": held.lease}


def renew(connection: Connection, held: Collection[Claim], duration: timedelta) -> None:
    """Extend the leases. Locked rows are skipped, so that one stuck transaction cannot make all of them expire."""
    own = select(jobs.c.session, jobs.c.kind).where(
        jobs.c.session.in_([each.session for each in held]), jobs.c.lease.in_([each.lease for each in held])
    )
    renewed = update(jobs).where(tuple_(jobs.c.session, jobs.c.kind).in_(own.with_for_update(skip_locked=True)))
    connection.execute(renewed.values(lease_until=_LEASE_END), {"duration": duration})


def release(connection: Connection, held: Claim) -> list[Wake]:
    """Give up the lease on a job that has more to do. It is queued again, so a big session cannot starve others."""
    return [Wake(held.session, held.kind)] if connection.execute(_RELEASE, _parameters(held)).rowcount else []


def finish(connection: Connection, held: Claim, *, again_in: timedelta | None = None) -> list[Wake]:
    """Delete the job, or defer it by `again_in`. If it was asked for again while it ran, it is due again at once."""
    parameters = {**_parameters(held), "seen": held.asked}
    if again_in is None:
        finished = connection.execute(_FINISH, parameters).rowcount
    else:
        deferral = {"deferred": True, "due_at": func.now() + again_in, "attempts": 0, **_RELEASED}
        finished = connection.execute(update(jobs).where(_NOT_ASKED_AGAIN).values(**deferral), parameters).rowcount
    if finished:
        return []
    restarted = connection.execute(_RESTART, _parameters(held)).rowcount
    return [Wake(held.session, held.kind)] if restarted else []


def back_off(connection: Connection, held: Claim) -> bool:
    """Schedule a failed job's retry, with exponential backoff. Returns False if another worker has taken the lease."""
    pause = timedelta(seconds=min(MAX_BACKOFF_SECONDS, 2 ** min(held.attempts - 1, 10)))
    paused = update(jobs).where(_STILL_LEASED).values(due_at=func.now() + pause, **_RELEASED)
    return bool(connection.execute(paused, _parameters(held)).rowcount)


def overdue(connection: Connection, kinds: Collection[JobKind], cutoff: datetime, limit: int) -> list[Wake]:
    """Return wake-ups for claimable jobs that were last woken before `cutoff`, whose messages are presumed lost.

    The jobs are marked as woken, so that concurrent sweeps do not wake the same ones.
    """
    lost = (
        select(jobs.c.session, jobs.c.kind)
        .where(_CLAIMABLE, jobs.c.kind.in_(kinds), jobs.c.woken_at < cutoff)
        .order_by(jobs.c.woken_at)
        .limit(limit)
        .with_for_update(skip_locked=True)
    )
    marked = update(jobs).where(tuple_(jobs.c.session, jobs.c.kind).in_(lost)).values(woken_at=func.now())
    return [Wake(pk, JobKind(kind)) for pk, kind in connection.execute(marked.returning(jobs.c.session, jobs.c.kind))]
