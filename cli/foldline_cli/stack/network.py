"""Hosts and ports to listen on."""

import random
import socket

from foldline_cli.errors import CommandError

LOOPBACK = "127.0.0.1"
API_PORT = 8750
FLOWER_PORT = 5555
# Clients and load balancers usually drop an idle connection after 60 s. Waiting longer than they do avoids closing one
# just as they reuse it.
KEEP_ALIVE_SECONDS = 75
# These lie below the kernel's ephemeral ports, so no outgoing connection can take one before its server binds it.
SPARE_PORTS = range(20_000, 32_000)


def _try_port(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    socket.create_server((host, port), family=family).close()


def require_port(host: str, port: int, option: str) -> None:
    """Check that a server could listen on this port now. The error tells the user to change `option`."""
    try:
        _try_port(host, port)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0].lower()
        raise CommandError(f"Cannot listen on {host}:{port}: {reason}. Choose another port with {option}.") from error


def free_port() -> int:
    for port in random.SystemRandom().sample(SPARE_PORTS, 100):
        try:
            _try_port(LOOPBACK, port)
        except OSError:
            continue
        return port
    raise CommandError(f"Found no port to listen on at {LOOPBACK}. Check that the loopback interface is up.")


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
