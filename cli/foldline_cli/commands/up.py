import os
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from foldline_cli.errors import CommandError
from foldline_cli.stack.data_dir import DataDir, DataDirOption
from foldline_cli.stack.network import API_PORT, FLOWER_PORT, LOOPBACK, require_port
from foldline_cli.stack.parts import Parts
from foldline_cli.stack.process import Process
from foldline_cli.stack.settings import load_settings
from foldline_cli.stack.supervisor import running, supervise, until_stopped
from foldline_cli.stack.systems import require_unix
from foldline_cli.stack.tiers import destination, warnings

if TYPE_CHECKING:
    from foldline_core.runtime.settings import Settings

# Each worker process uses memory even when idle, so `up` starts few. Use `foldline worker` to scale up.
POOL_PROCESSES = 2
# Workers run at a lower priority, so that they do not slow requests on a small machine.
WORKER_NICENESS = 10


def up(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The API's port.")] = API_PORT,
    flower_port: Annotated[int, typer.Option(min=1, max=65535, help="Flower's port.")] = FLOWER_PORT,
    data_dir: DataDirOption = None,
) -> None:
    """Run everything on this machine, on loopback.

    Postgres and Redis are embedded, unless FOLDLINE_DATABASE_URL or FOLDLINE_REDIS_URL names your own.
    """
    require_unix("up")
    if port == flower_port:
        raise CommandError(f"The API and Flower cannot share port {port}. Change --port or --flower-port.")
    folder = DataDir(data_dir)
    with until_stopped(), ExitStack() as stack:
        settings = load_settings()
        inherited = [stack.enter_context(folder.claim())]
        require_port(LOOPBACK, port, "--port")
        require_port(LOOPBACK, flower_port, "--flower-port")
        servers, variables = _start_servers(stack, settings, folder, inherited)
        flower_url = {"FOLDLINE_FLOWER_URL": settings.flower_url or f"http://{LOOPBACK}:{flower_port}"}
        parts = Parts(os.environ | variables | flower_url, folder.logs, inherited)
        parts.command("migrate", "migrate").run()
        workers = _workers(parts, settings)
        processes = [
            parts.listening("api", port, "api", f"--host={LOOPBACK}"),
            *workers,
            parts.listening("flower", flower_port, "flower", f"--host={LOOPBACK}", "--beat"),
        ]
        folder.publish_servers(variables)
        stack.enter_context(running(processes))
        for worker in workers:
            worker.lower_priority(WORKER_NICENESS)
        typer.echo(_welcome(settings, folder, port, flower_port))
        supervise([*servers, *processes])


def _workers(parts: Parts, settings: "Settings") -> list[Process]:
    if not settings.calls_servers:
        return [parts.beating("worker", "worker", "--one-pool", f"--concurrency={POOL_PROCESSES}")]
    return [
        parts.beating("worker-index", "worker", "--queues=index", "--concurrency=1"),
        parts.beating("worker-models", "worker", "--queues=fast,strong"),
    ]


def _start_servers(
    stack: ExitStack, settings: "Settings", folder: DataDir, inherited: list[int]
) -> tuple[list[Process], dict[str, str]]:
    """Check the servers that the settings name, and start embedded ones for the rest.

    Returns the embedded servers' processes, and the environment variables that hold their URLs.
    """
    from foldline_cli.stack import servers

    if settings.database_url or settings.redis_url:
        from foldline_cli.stack import diagnosis

        if settings.database_url:
            diagnosis.database(settings.require("database_url"))
        if settings.redis_url:
            diagnosis.broker(settings.require("redis_url"))
    embedded = {}
    if not settings.database_url:
        postgres = servers.postgres(folder.postgres, folder.logs / "postgres.log", inherited)
        embedded["FOLDLINE_DATABASE_URL"] = stack.enter_context(postgres)
    if not settings.redis_url:
        redis = servers.redis(folder.logs / "redis.log", inherited, databases=16)
        embedded["FOLDLINE_REDIS_URL"] = stack.enter_context(redis)
    return [server.process for server in embedded.values()], {name: server.url for name, server in embedded.items()}


def _welcome(settings: "Settings", folder: DataDir, port: int, flower_port: int) -> str:
    url = f"http://{LOOPBACK}:{port}"
    models = [f"{tier.name}: {destination(tier)}" for tier in (settings.tier("fast"), settings.tier("strong")) if tier]
    local = "local" if models else "local only (set FOLDLINE_FAST_MODEL to add a model)"
    tiers = "\n            ".join([local, *models]) + "".join(f"\n  Warning   {text}" for text in warnings(settings))
    return f"""Foldline is up. Ctrl-C stops it.

  API       {url}  (reference: {url}/docs)
  Flower    http://{LOOPBACK}:{flower_port}
  Tiers     {tiers}
  Postgres  {"FOLDLINE_DATABASE_URL" if settings.database_url else f"embedded, in {folder.postgres}"}
  Redis     {"FOLDLINE_REDIS_URL" if settings.redis_url else "embedded"}
  Logs      {folder.logs}

Try it:

  curl {url}/v1/sessions/hello/turns -H 'Content-Type: application/json' \
-d '{{"messages": [{{"role": "user", "content": "Remember: my seat is 14C."}}]}}'
  curl {url}/v1/sessions/hello/context
"""
