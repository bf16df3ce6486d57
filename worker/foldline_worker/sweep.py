"""Beat's round: wake the jobs whose wake-up was lost or whose worker died. Safe to run twice at once."""

from datetime import timedelta

from celery import Celery
from redis import Redis
from sqlalchemy import Engine

from foldline_core.broker import SOCKET_SECONDS, send_all
from foldline_core.settings import Settings
from foldline_core.store import jobs

WAKES_PER_QUEUE = 1_000
SHORT_QUEUE = 100
UNHEARD = timedelta(seconds=1)
UNHEARD_BEHIND_A_BACKLOG = timedelta(seconds=30)
WAKES_BEHIND_A_BACKLOG = 50


def sweep(engine: Engine, settings: Settings, broker: Celery) -> None:
    with Redis.from_url(settings.require("redis_url"), socket_timeout=SOCKET_SECONDS) as redis:
        lengths = {queue: redis.llen(queue) for queue in set(jobs.QUEUES.values())}
    for queue, length in lengths.items():
        kinds = [kind for kind, its_queue in jobs.QUEUES.items() if its_queue == queue]
        # In a long queue most wake-ups are waiting, not lost, and sending them all again would only lengthen it.
        short = isinstance(length, int) and length < SHORT_QUEUE
        unheard, limit = (UNHEARD, WAKES_PER_QUEUE) if short else (UNHEARD_BEHIND_A_BACKLOG, WAKES_BEHIND_A_BACKLOG)
        with engine.begin() as connection:
            wakes = jobs.overdue(connection, kinds, unheard, limit)
        send_all(broker, wakes)
