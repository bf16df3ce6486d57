import os
from typing import Annotated

import typer

from foldline_cli.network import API_PORT, LOOPBACK, require_port
from foldline_cli.settings import load_settings

# Longer than clients and load balancers keep an idle connection, so that it is never closed under a request.
KEEP_ALIVE_SECONDS = 75
DRAIN_SECONDS = 5


def api(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = LOOPBACK,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = API_PORT,
    workers: Annotated[int, typer.Option(min=1, help="The number of API processes.")] = 1,
) -> None:
    """Run the HTTP API."""
    import uvicorn

    # The app decides from this whether it may serve without keys.
    os.environ["FOLDLINE_API_HOST"] = host
    load_settings("database_url", "redis_url")
    require_port(host, port, "--host or --port")
    uvicorn.run(
        "foldline_api.app:create_app",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        access_log=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
