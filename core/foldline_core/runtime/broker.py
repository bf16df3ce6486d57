"""The Celery set-up that the API and the workers share. Tasks are sent by name, and carry only session ids."""

import os
import time
from collections.abc import Iterable
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import msgspec
import structlog
from celery import Celery
from redis import Redis

from foldline_core.runtime.job_kinds import QUEUES, JobKind, Wake

SOCKET_SECONDS = 1
URGENT, ORDINARY = 0, 1
PRIORITY_SEPARATOR = ":"
# Index jobs are batched, since a small one costs little more than its message. Other jobs wait for a model, so each
# needs its own task.
SESSIONS_PER_TASK: dict[JobKind, int] = {JobKind.INDEX: 16, JobKind.REMEMBER: 16}

log = structlog.get_logger("foldline.broker")


def open_broker(redis_url: str | None) -> Celery:
    # Celery prefers its own variables to any setting. They are meant for some other application on this machine.
    for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND", "CONFIG_MODULE", "LOADER"):
        os.environ.pop(f"CELERY_{name}", None)
    app = Celery("foldline", broker=redis_url and _verifying(redis_url))
    app.conf.update(
        task_ignore_result=True,
        task_default_queue="index",
        # A wake-up that cannot be sent at once is dropped: the sweep finds its job in Postgres.
        task_publish_retry=False,
        broker_transport_options={
            "socket_timeout": SOCKET_SECONDS,
            "socket_connect_timeout": SOCKET_SECONDS,
            "max_retries": 0,
            # For the same reason, Redis need not track which worker took a message.
            "ack_emulation": False,
            "priority_steps": [URGENT, ORDINARY],
            "sep": PRIORITY_SEPARATOR,
        },
    )
    return app


def _verifying(redis_url: str) -> str:
    """Make a `rediss://` URL check its server's certificate and name, unless it says otherwise. Kombu would not."""
    parts = urlsplit(redis_url)
    if parts.scheme != "rediss" or "ssl_cert_reqs" in parse_qs(parts.query):
        return redis_url
    return parts._replace(query="&".join(filter(None, (parts.query, "ssl_cert_reqs=required")))).geturl()


def send_all(app: Celery, wakes: Iterable[Wake]) -> None:
    """Send the wake-ups. Stop at the first failure, since each further try would wait for the same dead broker."""
    by_kind: dict[JobKind, list[int]] = {}
    for wake in dict.fromkeys(wakes):
        by_kind.setdefault(wake.kind, []).append(wake.session)
    try:
        for kind, keys in by_kind.items():
            size = SESSIONS_PER_TASK.get(kind, 1)
            for start in range(0, len(keys), size):
                app.send_task(
                    f"foldline.{kind}",
                    args=tuple(keys[start : start + size]),
                    queue=QUEUES[kind],
                    priority=ORDINARY,
                    headers={"sent": time.time()},
                    ignore_result=True,
                )
    except Exception as error:  # The errors of Celery, kombu, amqp and redis have no common base.
        log.warning("wake-up not sent; the sweep will find the job", error=type(error).__name__)


def longest_wait(redis: Redis, queue: str) -> timedelta:
    """Return how long the oldest wake-up in this queue has waited."""
    message = redis.lindex(f"{queue}{PRIORITY_SEPARATOR}{ORDINARY}", -1)
    if not isinstance(message, bytes):
        return timedelta()
    return timedelta(seconds=max(0, time.time() - msgspec.json.decode(message)["headers"]["sent"]))
