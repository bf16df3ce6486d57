"""The queries behind the metrics on jobs and model spend. They read Postgres, so all API processes agree."""

from typing import NamedTuple

from sqlalchemy import Connection, Float, case, func, select

from foldline_core.runtime.job_kinds import JobKind
from foldline_core.store.tables import audits, jobs, sessions, tenant_spend
from foldline_core.usage.savings import TierSpend

JOB_STATES = ("waiting", "running", "retrying", "deferred")


class Workload(NamedTuple):
    """The state of the background work, over all tenants."""

    jobs: dict[tuple[str, str], int]
    """The number of jobs, by kind and state."""
    oldest_seconds: dict[str, float]
    """How long the oldest job of each kind has been owed. Deferred jobs do not count."""
    backlog_turns: dict[str, int]
    """For each kind of job, the unprocessed turns of the sessions that owe it."""
    spend: dict[str, TierSpend]
    """The model spend of each tier."""
    serious_findings: int


_STATE = case(
    (jobs.c.lease_until > func.now(), "running"),
    (jobs.c.deferred, "deferred"),
    (jobs.c.attempts > 0, "retrying"),
    else_="waiting",
).label("state")
_JOBS = select(jobs.c.kind, _STATE, func.count()).group_by(jobs.c.kind, _STATE)
_PROCESSED_THROUGH = case((jobs.c.kind == JobKind.INDEX, sessions.c.indexed_through), else_=sessions.c.through_seq)
_OWED = (
    select(
        jobs.c.kind,
        func.extract("epoch", func.now() - func.min(jobs.c.owed_at)).cast(Float),
        func.sum(sessions.c.last_seq - _PROCESSED_THROUGH),
    )
    .join_from(jobs, sessions)
    .where(~jobs.c.deferred)
    .group_by(jobs.c.kind)
)
_SPEND = select(tenant_spend.c.tier, *(func.sum(tenant_spend.c[name]) for name in TierSpend._fields)).group_by(
    tenant_spend.c.tier
)


def workload(connection: Connection) -> Workload:
    owed = connection.execute(_OWED).all()
    return Workload(
        jobs={(kind, state): count for kind, state, count in connection.execute(_JOBS)},
        oldest_seconds={kind: max(0, seconds) for kind, seconds, _ in owed},
        backlog_turns={kind: turns for kind, _, turns in owed},
        spend={tier: TierSpend._make(map(int, sums)) for tier, *sums in connection.execute(_SPEND)},
        serious_findings=connection.scalar(select(func.sum(audits.c.serious))) or 0,
    )
