"""The periodic sweep, which wakes jobs whose wake-up was lost or whose worker died, and removes what has expired.

It also starts the re-indexing after a change of embedder. It is safe to run two at once.
"""

import time
from collections.abc import Callable
from datetime import timedelta

import structlog
from celery import Celery
from redis import Redis, RedisError
from sqlalchemy import Connection, Engine, func, select
from sqlalchemy.exc import SQLAlchemyError

from foldline_core.runtime.broker import SOCKET_SECONDS, longest_wait, send_all
from foldline_core.runtime.job_kinds import QUEUES
from foldline_core.runtime.settings import Settings
from foldline_core.store import branches, jobs, reindexing, sessions
from foldline_core.store.database import without_transaction

WAKES_PER_QUEUE = 2_000
DELIVERY_TIME = timedelta(seconds=1)
REMOVALS_AT_ONCE = 20
REMOVAL_SHARE = 0.2
"""The share of the time between sweeps that may be spent on removals. The rest is for live sessions."""

log = structlog.get_logger("foldline.sweep")


def sweep(engine: Engine, settings: Settings, broker: Celery, embedder: str) -> None:
    try:
        _wake_overdue(engine, settings, broker)
        with engine.begin() as connection:
            wakes = reindexing.start_more(connection, embedder)
        send_all(broker, wakes)
        deadline = time.monotonic() + settings.sweep_seconds * REMOVAL_SHARE
        _remove(engine, "expired branches", branches.remove_expired, deadline)
        if settings.retention_days:
            idle = timedelta(days=settings.retention_days)
            _remove(engine, "idle sessions", lambda db, limit: sessions.remove_idle(db, idle, limit), deadline)
    except (SQLAlchemyError, RedisError) as error:
        log.warning("sweep left for the next round", error=type(error).__name__)


def _wake_overdue(engine: Engine, settings: Settings, broker: Celery) -> None:
    """Send again the wake-ups that were lost.

    A queue is first in, first out, so a wake-up is lost only if it is older than the oldest one still queued. Resending
    one that is merely waiting would lengthen the queue. The time is read before the queues, so that a pause between the
    two cannot make a waiting wake-up look lost.
    """
    with without_transaction(engine) as connection:
        now = connection.execute(select(func.now())).scalar_one()
    with Redis.from_url(settings.require("redis_url"), socket_timeout=SOCKET_SECONDS, retry=None) as redis:
        waits = {queue: longest_wait(redis, queue) for queue in dict.fromkeys(QUEUES.values())}
    for queue, wait in waits.items():
        kinds = [kind for kind, its_queue in QUEUES.items() if its_queue == queue]
        with without_transaction(engine) as connection:
            wakes = jobs.overdue(connection, kinds, now - wait - DELIVERY_TIME, WAKES_PER_QUEUE)
        if wakes:
            log.info("overdue jobs woken", queue=queue, jobs=len(wakes))
            send_all(broker, wakes)


def _remove(engine: Engine, what: str, remove_some: Callable[[Connection, int], int], deadline: float) -> None:
    """Call `remove_some` with a limit, at least once, until it finds no more or the time is up."""
    while True:
        with engine.begin() as connection:
            removed = remove_some(connection, REMOVALS_AT_ONCE)
        if removed:
            log.info(f"{what} removed", removed=removed)
        if removed < REMOVALS_AT_ONCE or time.monotonic() > deadline:
            return
