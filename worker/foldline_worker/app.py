"""The Celery app: one named task for each kind of job, and the sweep that beat sends.

Beat and Flower import it too, so a job's code is imported only by a worker that runs it.
"""

import threading
from collections.abc import Collection
from functools import cache
from importlib import import_module
from typing import Any

import structlog
from celery import signals
from redis import RedisError
from sqlalchemy.exc import SQLAlchemyError

from foldline_core.broker import URGENT, open_broker
from foldline_core.logs import configure_logs
from foldline_core.settings import Settings
from foldline_core.store.jobs import QUEUES, JobKind
from foldline_worker.runner import Runner, Step
from foldline_worker.sweep import sweep

# Long enough for clocks that disagree; short enough that workers who were away do not begin with a day of sweeps.
SWEEP_EXPIRES_SECONDS = 120
# Only a pool of processes, which is the index queue's, can end a step that is stuck.
STUCK_SECONDS = 600

log = structlog.get_logger("foldline.jobs")
settings = Settings()
app = open_broker(settings.require("redis_url"))
app.conf.update(
    # Together these keep a worker from taking a task before it has a free hand for it.
    worker_prefetch_multiplier=1,
    task_acks_late=True,
    worker_cancel_long_running_tasks_on_connection_loss=False,
    worker_enable_prefetch_count_reduction=False,
    worker_send_task_events=True,
    task_time_limit=STUCK_SECONDS,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    beat_schedule={
        "sweep": {
            "task": "foldline.sweep",
            "schedule": settings.sweep_seconds,
            "options": {"priority": URGENT, "expires": SWEEP_EXPIRES_SECONDS},
        }
    },
)

_opening = threading.Lock()
_open_runner = cache(lambda: Runner(settings, app))


def _runner() -> Runner:
    """Opened at first use, which is after any fork."""
    with _opening:
        return _open_runner()


def _step(kind: JobKind) -> Step:
    step: Step = import_module(f"foldline_worker.jobs.{kind}").step
    return step


def load_jobs(queues: Collection[str]) -> None:
    """Done before the fork, it lets a pool's processes share the memory."""
    for kind, queue in QUEUES.items():
        if queue in queues:
            _step(kind)


def _register(kind: JobKind) -> None:
    @app.task(name=f"foldline.{kind}")
    def run(*sessions: int) -> None:
        _runner().run(kind, sessions, _step(kind))


for _kind in QUEUES:
    _register(_kind)


@app.task(name="foldline.sweep")
def run_sweep() -> None:
    try:
        sweep(_runner().engine, settings, app)
    except (SQLAlchemyError, RedisError) as error:
        log.warning("sweep left for the next round", error=type(error).__name__)


@signals.setup_logging.connect
def _set_up_logs(**_: Any) -> None:
    configure_logs()
