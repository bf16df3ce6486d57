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
    """Ctrl-C, SIGTERM and a closed terminal all unwind the block, and are no failure."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # It is ignored under nohup.
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield


@contextmanager
def running(processes: Sequence[Process], stop_seconds: float = STOP_SECONDS) -> Iterator[None]:
    """Starts them all at once, and enters when all are ready."""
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

    def tend(self, now: float) -> None:
        self.process.trim_log()
        if self.restart_at is not None:
            if now >= self.restart_at:
                self.process.start()
                self.started, self.restart_at = now, None
        elif not self.process.running:
            last_delay = self.delay if now - self.started < LONGEST_DELAY_SECONDS else 0
            self.delay = min(2 * last_delay or FIRST_DELAY_SECONDS, LONGEST_DELAY_SECONDS)
            self.restart_at = now + self.delay
            with suppress(OSError):  # Whoever read our output may be gone; the service is not.
                print(f"foldline: {self.process.obituary()} Restarting it in {self.delay:g} s.", file=sys.stderr)
            self.process.kill()


def supervise(processes: Sequence[Process]) -> NoReturn:
    """Reports and restarts each one that dies, more slowly when it keeps dying."""
    watches = [_Watch(process) for process in processes]
    while True:
        time.sleep(WATCH_SECONDS)
        for watch in watches:
            watch.tend(time.monotonic())
