import os
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from foldline_cli.stack.network import API_PORT, KEEP_ALIVE_SECONDS, LOOPBACK, require_port
from foldline_cli.stack.settings import load_settings
from foldline_core.heap import skip_terminal_libraries

DRAIN_SECONDS = 5


def api(
    host: Annotated[str, typer.Option(help="The address to listen on. Off loopback, a key must exist.")] = LOOPBACK,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = API_PORT,
    workers: Annotated[int, typer.Option(min=1, help="The number of API processes.")] = 1,
) -> None:
    """Run the HTTP API."""
    skip_terminal_libraries()
    # The app reads this to decide whether it may serve without keys.
    os.environ["FOLDLINE_API_HOST"] = host
    settings = load_settings("database_url", "redis_url")
    import uvicorn

    from foldline_api.gate.callers import prepare_keys
    from foldline_cli.stack.database import transaction

    require_port(host, port, "--host or --port")
    # Each API process makes this check too, but a failure there would print a traceback.
    with transaction(settings.require("database_url")) as connection:
        prepare_keys(connection, settings)
    with ExitStack() as stack:
        if workers > 1:
            # A Prometheus scrape reaches only one process, so they all keep their counts in shared files.
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(TemporaryDirectory(prefix="foldline-metrics-"))
        uvicorn.run(
            "foldline_api.app:create_app",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            ws="none",
            access_log=False,
            server_header=False,
            log_level="warning",
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
