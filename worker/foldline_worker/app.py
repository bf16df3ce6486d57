"""The Celery app: one named task for each kind of job, and the sweep that beat sends.

Beat and Flower import it too, so the store and a job's code are imported only by a worker that needs them.
"""

from __future__ import annotations

import threading
from collections.abc import Collection
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from celery import signals

from foldline_core.heap import freeze_loaded_objects, release_free_memory
from foldline_core.runtime.broker import URGENT, open_broker
from foldline_core.runtime.job_kinds import QUEUES
from foldline_core.runtime.logs import configure_logs
from foldline_core.runtime.settings import Settings

if TYPE_CHECKING:
    from foldline_core.runtime.job_kinds import JobKind
    from foldline_worker.runtime.runner import Runner, Step

# A queued sweep expires, so that workers who return from an outage do not run a backlog of them. The time allows for
# clocks that disagree.
SWEEP_EXPIRES_SECONDS = 120
# Celery can enforce this limit only in a pool of processes, and not of threads.
STUCK_SECONDS = 600

settings = Settings()
app = open_broker(settings.require("redis_url"))
app.conf.update(
    # Together, these stop a worker from reserving a task until it is free to run it.
    worker_prefetch_multiplier=1,
    task_acks_late=True,
    worker_cancel_long_running_tasks_on_connection_loss=False,
    worker_enable_prefetch_count_reduction=False,
    # Celery waits this long for a killed process's result before it replaces the process. These tasks have none.
    worker_lost_wait=1,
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


@cache
def _open_runner() -> Runner:
    from foldline_worker.runtime.runner import Runner

    return Runner(settings, app)


def _runner() -> Runner:
    """Return this process's runner. It is created on first use, so that no connection crosses a fork."""
    with _opening:
        return _open_runner()


def _step(kind: JobKind) -> Step:
    step: Step = import_module(f"foldline_worker.jobs.{kind.name.lower()}").step
    return step


def preload(queues: Collection[str]) -> None:
    """Load code and data before the pool forks, so that its processes share the memory and start quickly."""
    from foldline_core.language.tokens import counter
    from foldline_core.search.embedding import embed

    for kind, queue in QUEUES.items():
        if queue in queues:
            _step(kind)
    counter()
    if "index" in queues:
        embed([""])
    freeze_loaded_objects()


def _register(kind: JobKind) -> None:
    @app.task(name=f"foldline.{kind}")
    def run(*sessions: int) -> None:
        _runner().run(kind, sessions, _step(kind))


for _kind in QUEUES:
    _register(_kind)


@app.task(name="foldline.sweep")
def run_sweep() -> None:
    from foldline_worker.scheduling.sweep import sweep

    sweep(_runner().engine, settings, app, _runner().embedder.name)
    release_free_memory()


@signals.setup_logging.connect
def _set_up_logs(**_: Any) -> None:
    configure_logs()
