import os
import warnings
from pathlib import Path
from typing import Annotated

import typer

from foldline_cli.errors import CommandError
from foldline_cli.stack.heartbeat import HeartbeatOption, touch_on
from foldline_cli.stack.parts import FOLDLINE
from foldline_cli.stack.process import Process
from foldline_cli.stack.settings import load_settings
from foldline_cli.stack.supervisor import running, supervise, until_stopped
from foldline_cli.stack.systems import require_unix
from foldline_core.heap import skip_terminal_libraries

QUEUES = ("index", "fast", "strong")
MODEL_THREADS = 32
# The default is capped because a container sees all of its host's cores, and each process loads the embedder.
MOST_PROCESSES = 4


def worker(
    queues: Annotated[str, typer.Option(help="The queues to serve, separated by commas.")] = ",".join(QUEUES),
    concurrency: Annotated[
        int | None,
        typer.Option(
            min=1,
            help=f"Jobs at once in each pool. [default: {MODEL_THREADS} threads for fast and strong with a model; "
            f"else a process a core, up to {MOST_PROCESSES}]",
        ),
    ] = None,
    heartbeat_file: HeartbeatOption = None,
    one_pool: Annotated[
        bool, typer.Option("--one-pool", help="Serve all queues from one pool of processes, which saves memory.")
    ] = False,
) -> None:
    """Run Celery workers.

    Unless you give --one-pool, the index queue gets a pool of its own, so that slow model calls cannot hold it up.
    """
    require_unix("worker")
    skip_terminal_libraries()
    asked = {name.strip() for name in queues.split(",")}
    if unknown := sorted(asked.difference(QUEUES)):
        raise CommandError(f"There is no queue {unknown[0]!r}. Give --queues some of {','.join(QUEUES)}.")
    settings = load_settings("database_url", "redis_url")
    from foldline_cli.stack import diagnosis

    diagnosis.schema(settings.require("database_url"))
    model_queues = [name for name in QUEUES if name in asked and name != "index"]
    processes = min(os.cpu_count() or 1, MOST_PROCESSES)
    if one_pool or not model_queues:
        _serve([name for name in QUEUES if name in asked], "prefork", concurrency or processes, heartbeat_file)
    elif "index" not in asked:
        # Without a model these jobs are CPU-bound, so they need processes rather than threads.
        pool, size = ("threads", MODEL_THREADS) if settings.calls_servers else ("prefork", processes)
        _serve(model_queues, pool, concurrency or size, heartbeat_file)
    else:
        options = {"--concurrency": concurrency, "--heartbeat-file": heartbeat_file}
        shared = [f"{option}={value}" for option, value in options.items() if value]
        pools = [
            Process(f"The worker for {names}", [*FOLDLINE, "worker", f"--queues={names}", *shared], log=None)
            for names in ("index", ",".join(model_queues))
        ]
        with until_stopped(), running(pools, stop_seconds=settings.model_timeout_seconds):
            supervise(pools)


def _serve(queues: list[str], pool: str, concurrency: int, heartbeat_file: Path | None) -> None:
    # The pool already uses the cores. Threads in NumPy or the tokenizer would compete, and do not survive a fork.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    # Celery warns about running as root because of pickled messages, which this app does not accept.
    os.environ.setdefault("C_FORCE_ROOT", "1")
    from celery import signals
    from celery.exceptions import SecurityWarning

    from foldline_worker.app import app, preload

    warnings.simplefilter("ignore", SecurityWarning)
    preload(queues)
    touch_on(heartbeat_file, signals.worker_ready, signals.heartbeat_sent)
    app.start(
        [
            "--quiet",
            "worker",
            f"--hostname={'-'.join(queues)}.{os.getpid()}@%h",
            f"--queues={','.join(queues)}",
            f"--pool={pool}",
            f"--concurrency={concurrency}",
            "--task-events",
            "--without-gossip",
            "--without-mingle",
        ]
    )
