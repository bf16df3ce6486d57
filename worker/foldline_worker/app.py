"""The Celery app: one named task for each kind of job, and the sweep that beat sends."""

from functools import cache
from typing import Any

from celery import signals
from sqlalchemy import Engine

from foldline_core.broker import open_broker
from foldline_core.logs import configure_logs
from foldline_core.settings import Settings
from foldline_core.store.database import open_engine
from foldline_core.store.jobs import JobKind, Wake
from foldline_worker.jobs import fold, index
from foldline_worker.runner import Runner, Step
from foldline_worker.sweep import sweep

STEPS: dict[JobKind, Step] = {"index": index.step, "fold": fold.step}

settings = Settings()
app = open_broker(settings.require("redis_url"))
app.conf.update(
    worker_prefetch_multiplier=1,
    worker_send_task_events=True,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    beat_schedule={
        "sweep": {
            "task": "foldline.sweep",
            "schedule": settings.sweep_seconds,
            "options": {"expires": 4 * settings.sweep_seconds},
        }
    },
)


@cache
def _engine() -> Engine:
    """Opened at first use, which is after any fork."""
    return open_engine(settings.require("database_url"))


def _register(kind: JobKind, step: Step) -> None:
    @app.task(name=f"foldline.{kind}")
    def run(session: int) -> None:
        Runner(_engine(), settings, app).run(Wake(session, kind), step)


for _kind, _step in STEPS.items():
    _register(_kind, _step)


@app.task(name="foldline.sweep")
def run_sweep() -> None:
    sweep(_engine(), settings, app)


@signals.setup_logging.connect
def _set_up_logs(**_: Any) -> None:
    configure_logs()
