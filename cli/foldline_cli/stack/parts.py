"""Builds the child processes that run Foldline's parts: the API, the workers, beat and Flower."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from foldline_cli.stack.network import is_listening
from foldline_cli.stack.process import Process

# -P keeps the working folder off the import path.
FOLDLINE = (sys.executable, "-P", "-m", "foldline_cli")


@dataclass(frozen=True)
class Parts:
    """Makes parts that share an environment, a folder for their logs, and the open files in `inherited`."""

    env: Mapping[str, str]
    logs: Path
    inherited: Sequence[int] = ()

    def command(self, name: str, *arguments: str) -> Process:
        log = self.logs / f"{name}.log"
        return Process(name, [*FOLDLINE, *arguments], log, self.env, options={"pass_fds": self.inherited})

    def listening(self, name: str, port: int, *arguments: str) -> Process:
        """Return the process for `api` or `flower`. It is ready once its port is open."""
        process = self.command(name, *arguments, f"--port={port}")
        process.is_ready = lambda: is_listening(port)
        return process

    def beating(self, name: str, *arguments: str) -> Process:
        """Return the process for `worker` or `beat`. It is ready once it has touched its heartbeat file."""
        heartbeat = self.logs / f".{name}.heartbeat"
        process = self.command(name, *arguments, f"--heartbeat-file={heartbeat}")
        process.prepare = lambda: heartbeat.unlink(missing_ok=True)
        process.is_ready = heartbeat.exists
        return process
