"""Keeps processes running until it is told to stop."""

import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import NoReturn

from foldline_cli.stack.process import STOP_SECONDS, Process, stop

WATCH_SECONDS = 0.2
FIRST_DELAY_SECONDS = 0.5
LONGEST_DELAY_SECONDS = 30


@contextmanager
def until_stopped() -> Iterator[None]:
    """Leave the block cleanly on Ctrl-C, SIGTERM or a closed terminal."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # It is ignored under nohup.
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield


@contextmanager
def running(processes: Sequence[Process], stop_seconds: float = STOP_SECONDS) -> Iterator[None]:
    """Start the processes together, enter the block once all are ready, and stop them when it ends."""
    try:
        for process in processes:
            process.start()
        for process in processes:
            process.wait_until_ready()
        yield
    finally:
        stop(processes, stop_seconds)


@dataclass
class _Watch:
    process: Process
    started: float = field(default_factory=time.monotonic)
    delay: float = 0
    restart_at: float | None = None

    def check(self, now: float) -> None:
        """Restart the process if its delay has passed, or schedule a restart if it has just died."""
        self.process.trim_log()
        if self.restart_at is not None:
            if now >= self.restart_at:
                self.process.start()
                self.started, self.restart_at = now, None
        elif not self.process.running:
            last_delay = self.delay if now - self.started < LONGEST_DELAY_SECONDS else 0
            self.delay = min(2 * last_delay or FIRST_DELAY_SECONDS, LONGEST_DELAY_SECONDS)
            self.restart_at = now + self.delay
            with suppress(OSError):  # Keep supervising even if standard error has been closed.
                print(f"foldline: {self.process.describe_exit()} Restarting it in {self.delay:g} s.", file=sys.stderr)
            self.process.kill()


def supervise(processes: Sequence[Process]) -> NoReturn:
    """Report and restart each process that dies, with exponential backoff."""
    watches = [_Watch(process) for process in processes]
    while True:
        time.sleep(WATCH_SECONDS)
        for watch in watches:
            watch.check(time.monotonic())
