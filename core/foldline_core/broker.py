"""The Celery set-up that the API and the workers share. Tasks go by name and carry one session key."""

from collections.abc import Iterable

import structlog
from celery import Celery
from kombu.exceptions import KombuError
from redis import RedisError

from foldline_core.store.jobs import QUEUES, Wake

SOCKET_SECONDS = 1

log = structlog.get_logger("foldline.broker")


def open_broker(redis_url: str | None) -> Celery:
    app = Celery("foldline", broker=redis_url)
    app.conf.update(
        task_ignore_result=True,
        task_default_queue="index",
        # A wake-up that cannot be sent at once is dropped: the sweep finds its job in Postgres.
        task_publish_retry=False,
        broker_transport_options={
            "socket_timeout": SOCKET_SECONDS,
            "socket_connect_timeout": SOCKET_SECONDS,
            "max_retries": 0,
        },
    )
    return app


def send_all(app: Celery, wakes: Iterable[Wake]) -> None:
    """Gives up on the rest at the first failure, since each further try would wait for the same dead broker."""
    try:
        for wake in wakes:
            app.send_task(f"foldline.{wake.kind}", args=(wake.session,), queue=QUEUES[wake.kind], ignore_result=True)
    except (KombuError, RedisError, OSError) as error:
        log.warning("wake-up not sent; the sweep will find the job", error=type(error).__name__)
