"""Owed work: one row for each session and kind, run under a lease. Celery only says "look now"."""

import secrets
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, Interval, bindparam, case, delete, func, or_, select, tuple_, update
from sqlalchemy.dialects.postgresql import insert

from foldline_core.runtime.job_kinds import JobKind, Wake
from foldline_core.store.tables import jobs

MAX_BACKOFF_SECONDS = 30
MAX_QUARANTINE_DOUBLINGS = 4


class Claim(NamedTuple):
    session: int
    kind: JobKind
    lease: str
    asked: int
    attempts: int


_THIS = (jobs.c.session == bindparam("pk")) & (jobs.c.kind == bindparam("job"))
_LEASED = _THIS & (jobs.c.lease == bindparam("held"))
_FREE = (jobs.c.due_at <= func.now()) & or_(jobs.c.lease_until.is_(None), jobs.c.lease_until < func.now())
_DURATION = bindparam("duration", type_=Interval)
_UNTIL = func.now() + _DURATION
_RELEASED = {"lease": None, "lease_until": None, "woken_at": func.now()}
# A job that kills its worker cannot back off afterwards, so whoever takes over a lease does that for it beforehand.
# Chance parts it from the jobs that only had the bad luck to share its worker.
_LEASES_TO_WAIT = func.power(2, func.least(jobs.c.attempts - 1, MAX_QUARANTINE_DOUBLINGS)) * (1 + func.random())
_QUARANTINE = case(
    (jobs.c.lease.is_(None), jobs.c.due_at), else_=func.now() + _DURATION.op("*", precedence=8)(_LEASES_TO_WAIT)
)

OWE = (
    insert(jobs)
    .on_conflict_do_update(
        index_elements=[jobs.c.session, jobs.c.kind],
        set_={
            "asked": jobs.c.asked + 1,
            "deferred": False,
            # A failing job keeps its back-off however many turns arrive.
            **{
                name: case((jobs.c.deferred, func.now()), else_=jobs.c[name])
                for name in ("due_at", "owed_at", "woken_at")
            },
        },
    )
    .returning(jobs.c.woken_at == func.now())
)
_CLAIM = (
    update(jobs)
    .where(_THIS, _FREE)
    .values(
        lease=bindparam("held"), lease_until=_UNTIL, due_at=_QUARANTINE, attempts=jobs.c.attempts + 1, deferred=False
    )
    .returning(jobs.c.asked, jobs.c.attempts)
)
_UNASKED = _LEASED & (jobs.c.asked == bindparam("seen"))
_FINISH = delete(jobs).where(_UNASKED)
_RELEASE = update(jobs).where(_LEASED).values(attempts=0, due_at=func.now(), **_RELEASED)
_RESTART = _RELEASE.values(owed_at=func.now())


def owe(connection: Connection, pk: int, kind: JobKind) -> list[Wake]:
    """Gives the wake-up to send after commit: none if the job is queued or running already."""
    return [Wake(pk, kind)] if connection.scalar(OWE, {"session": pk, "kind": kind}) else []


def defer(connection: Connection, pk: int, kind: JobKind, pause: timedelta) -> None:
    """Has the sweep wake the job after this long, unless it is owed or deferred already."""
    row = {"session": pk, "kind": kind, "deferred": True, "due_at": func.now() + pause}
    # Asking once more makes a job that is just ending look again, and leaves a deferred one alone.
    again = {"asked": jobs.c.asked + 1}
    connection.execute(insert(jobs).values(row).on_conflict_do_update(index_elements=["session", "kind"], set_=again))


def claim(connection: Connection, wake: Wake, duration: timedelta) -> Claim | None:
    lease = secrets.token_hex(8)
    row = connection.execute(
        _CLAIM, {"pk": wake.session, "job": wake.kind, "held": lease, "duration": duration}
    ).first()
    return Claim(*wake, lease, *row) if row else None


def _of(held: Claim) -> dict[str, object]:
    return {"pk": held.session, "job": held.kind, "held": held.lease}


def renew(connection: Connection, held: Collection[Claim], duration: timedelta) -> None:
    """Passes over a row that is locked, or one stuck transaction would cost every lease."""
    own = select(jobs.c.session, jobs.c.kind).where(
        jobs.c.session.in_([each.session for each in held]), jobs.c.lease.in_([each.lease for each in held])
    )
    renewed = update(jobs).where(tuple_(jobs.c.session, jobs.c.kind).in_(own.with_for_update(skip_locked=True)))
    connection.execute(renewed.values(lease_until=_UNTIL), {"duration": duration})


def release(connection: Connection, held: Claim) -> list[Wake]:
    """There is more to do: go to the back of the queue, so that one big session starves no other."""
    return [Wake(held.session, held.kind)] if connection.execute(_RELEASE, _of(held)).rowcount else []


def finish(connection: Connection, held: Claim, *, again_in: timedelta | None = None) -> list[Wake]:
    """End the job, or defer it by `again_in`. If it was asked for again meanwhile, it runs again at once."""
    ending = (
        _FINISH
        if again_in is None
        else update(jobs).where(_UNASKED).values(deferred=True, due_at=func.now() + again_in, attempts=0, **_RELEASED)
    )
    if connection.execute(ending, {**_of(held), "seen": held.asked}).rowcount:
        return []
    return [Wake(held.session, held.kind)] if connection.execute(_RESTART, _of(held)).rowcount else []


def back_off(connection: Connection, held: Claim) -> bool:
    """False if the lease has gone to another worker."""
    pause = timedelta(seconds=min(MAX_BACKOFF_SECONDS, 2 ** min(held.attempts - 1, 10)))
    paused = update(jobs).where(_LEASED).values(due_at=func.now() + pause, **_RELEASED)
    return bool(connection.execute(paused, _of(held)).rowcount)


def overdue(connection: Connection, kinds: Collection[JobKind], cutoff: datetime, limit: int) -> list[Wake]:
    """Jobs that could run but were last woken before `cutoff`. Marks them woken, so two sweeps share the work."""
    lost = (
        select(jobs.c.session, jobs.c.kind)
        .where(_FREE, jobs.c.kind.in_(kinds), jobs.c.woken_at < cutoff)
        .order_by(jobs.c.woken_at)
        .limit(limit)
        .with_for_update(skip_locked=True)
    )
    marked = update(jobs).where(tuple_(jobs.c.session, jobs.c.kind).in_(lost)).values(woken_at=func.now())
    return [Wake(pk, JobKind(kind)) for pk, kind in connection.execute(marked.returning(jobs.c.session, jobs.c.kind))]
