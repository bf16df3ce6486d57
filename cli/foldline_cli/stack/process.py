"""A child process that can be started again and again, and that never outlives its parent."""

import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from foldline_cli.errors import CommandError, one_line

POLL_SECONDS = 0.02
START_SECONDS = 120
STOP_SECONDS = 8
LOG_KEPT_BYTES = 10_000_000

# This script signals a process group once the parent has gone. It waits on a pipe that only the parent holds open, so
# it works even if the parent gets SIGKILL.
_ORPHAN_GUARD = 'read _; kill -s "$1" -- "-$2"; kill -s CONT -- "-$2"'


@dataclass
class Process:
    """A restartable child process.

    Its output goes to `log`, or to the parent's if that is None. `prepare` runs before each start, and `is_ready` says
    whether it is serving yet. It gets `stop_signal` on a normal stop and `orphan_signal` if the parent dies. `options`
    are passed to Popen.
    """

    name: str
    command: Sequence[str | Path]
    log: Path | None
    env: Mapping[str, str] | None = None
    is_ready: Callable[[], bool] = lambda: True
    prepare: Callable[[], None] = lambda: None
    input: bytes = field(default=b"", repr=False)
    stop_signal: signal.Signals = signal.SIGTERM
    orphan_signal: Literal["KILL", "INT"] = "KILL"
    options: Mapping[str, Any] = field(default_factory=dict)
    _niceness: int = field(default=0, init=False)
    _child: subprocess.Popen[bytes] | None = field(default=None, init=False)
    _orphan_guard: subprocess.Popen[bytes] | None = field(default=None, init=False)

    @property
    def pid(self) -> int:
        """The process id, which is also the id of its process group."""
        assert self._child, f"{self.name} is not running"
        return self._child.pid

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    @property
    def status(self) -> int | None:
        """The exit status, negative for a signal, or None if the process has not exited."""
        return self._child.poll() if self._child else None

    def start(self) -> None:
        self.kill()
        self.prepare()
        output = os.open(self.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600) if self.log else None
        try:
            # In a session of its own, the child does not get Ctrl-C, so the parent can stop the parts in order.
            self._child = subprocess.Popen(
                self.command,
                env=self.env,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
                **self.options,
            )
        finally:
            if output is not None:
                os.close(output)
        self._orphan_guard = subprocess.Popen(
            ["/bin/sh", "-c", _ORPHAN_GUARD, "orphan-guard", self.orphan_signal, str(self.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert self._child.stdin
        with suppress(BrokenPipeError), self._child.stdin as stdin:
            stdin.write(self.input)
        if self._niceness:
            self.lower_priority(self._niceness)

    def lower_priority(self, niceness: int) -> None:
        """Lower the priority of the process and its children, now and after a restart, if the system allows it."""
        self._niceness = niceness
        with suppress(OSError):
            os.setpriority(os.PRIO_PGRP, self.pid, niceness)
            # With Linux's autogroups, niceness counts only within a session, so the session's must be set too.
            Path(f"/proc/{self.pid}/autogroup").write_text(str(niceness))

    def trim_log(self) -> None:
        """Rotate the log if it is too big.

        The process holds it open, so it is copied and then truncated. Errors such as a full disk are ignored.
        """
        with suppress(OSError):
            if self.log and self.log.stat().st_size > LOG_KEPT_BYTES:
                shutil.copy(self.log, self.log.with_suffix(".old"))
                os.truncate(self.log, 0)

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while self.running and not self.is_ready():
            if time.monotonic() > deadline:
                raise CommandError(f"{self.name} was not ready after {START_SECONDS} s.{self._last_log_line()}")
            time.sleep(POLL_SECONDS)
        if not self.running:
            raise CommandError(self.describe_exit())

    def run(self) -> None:
        """Run the process to its end, and raise `CommandError` if it fails."""
        self.start()
        assert self._child
        try:
            if self._child.wait():
                raise CommandError(self.describe_exit())
        finally:
            self.kill()

    def describe_exit(self) -> str:
        """Say in one line how the process ended."""
        status = self.status
        assert status is not None, f"{self.name} has not ended"
        if status < 0:
            return f"{self.name} was ended by signal {-status} ({signal.strsignal(-status)})."
        return f"{self.name} exited with status {status}.{self._last_log_line()}"

    def _last_log_line(self) -> str:
        if not self.log:
            return ""
        last = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
        return f" {self.log} ends: {one_line(last)}"

    def signal_group(self, number: signal.Signals) -> None:
        # macOS reports a group that has only zombies left as a lack of permission.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)

    def kill(self) -> None:
        """Kill the process and its children at once."""
        if self._child:
            self.signal_group(signal.SIGKILL)
            self._child.wait()
        if self._orphan_guard:
            self._orphan_guard.kill()
            self._orphan_guard.communicate()
        self._child = self._orphan_guard = None

    def ask_to_stop(self) -> None:
        if self._child and self.running:
            self._child.send_signal(self.stop_signal)
            self.signal_group(signal.SIGCONT)


def stop(processes: Sequence[Process], seconds: float = STOP_SECONDS) -> None:
    """Ask the processes to stop, and kill any that are still running after `seconds`."""
    deadline = time.monotonic() + seconds
    try:
        for process in processes:
            process.ask_to_stop()
        while any(process.running for process in processes) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
    finally:
        for process in processes:
            process.kill()
