from foldline_cli.stack.heartbeat import HeartbeatOption, touch_on
from foldline_cli.stack.settings import load_settings


def beat(heartbeat_file: HeartbeatOption = None) -> None:
    """Run the scheduler that makes workers look for retries and lost jobs."""
    load_settings("database_url", "redis_url")
    from celery import signals

    from foldline_worker.app import app

    touch_on(heartbeat_file, signals.beat_init, signals.after_task_publish)
    # Celery's default scheduler writes a state file. This one does not, since pending work is in Postgres.
    app.start(["--quiet", "beat", "--scheduler=celery.beat:Scheduler"])
