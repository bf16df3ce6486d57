import os
from typing import Annotated

import typer

from foldline_cli.errors import CommandError
from foldline_cli.stack.network import FLOWER_PORT, LOOPBACK, require_port
from foldline_cli.stack.settings import load_settings
from foldline_cli.stack.supervisor import until_stopped
from foldline_core.heap import skip_terminal_libraries
from foldline_core.runtime.hosts import is_loopback


def flower(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = LOOPBACK,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = FLOWER_PORT,
    beat: Annotated[bool, typer.Option("--beat", help="Also run beat, which saves the memory of its process.")] = False,
) -> None:
    """Run Flower, a read-only view of the queues, workers and tasks.

    Off loopback it needs a login: FOLDLINE_FLOWER_LOGIN=USER:PASSWORD.
    """
    skip_terminal_libraries()
    login = os.environ.get("FOLDLINE_FLOWER_LOGIN")
    if login and not all(login.partition(":")):
        raise CommandError("FOLDLINE_FLOWER_LOGIN is not valid. Write it as USER:PASSWORD.")
    if not login and not is_loopback(host):
        raise CommandError(f"Flower needs a login to listen on {host!r}. Set FOLDLINE_FLOWER_LOGIN to USER:PASSWORD.")
    load_settings("redis_url")
    require_port(host, port, "--host or --port")
    with until_stopped():
        from foldline_cli.stack.flower import serve, start_beat

        if beat:
            start_beat()
        serve(host, port, login)
