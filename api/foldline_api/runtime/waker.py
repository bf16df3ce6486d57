"""Waking workers from a thread of its own, so that no request waits for Redis."""

import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from queue import Full, Queue
from typing import Self

from foldline_core.runtime.broker import open_broker, send_all
from foldline_core.runtime.job_kinds import Wake

MOST_WAITING = 10_000
CLOSE_SECONDS = 2
# A message costs as much CPU as a request. The wait lets wake-ups share one, and the read after a POST go first.
GATHER_SECONDS = 0.02


class Waker:
    """A wake-up that is dropped costs only time: the sweep finds its job in Postgres."""

    def __init__(self, redis_url: str) -> None:
        self._broker = open_broker(redis_url)
        self._waiting: Queue[Wake | None] = Queue(MOST_WAITING)
        self._thread = threading.Thread(target=self._send, name="waker", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(Full):
            self._waiting.put_nowait(None)
        self._thread.join(CLOSE_SECONDS)

    def wake(self, wakes: Iterable[Wake]) -> None:
        """Call it after the commit, or the worker may look before there is anything to see."""
        with suppress(Full):
            for wake in wakes:
                self._waiting.put_nowait(wake)

    def _send(self) -> None:
        while True:
            first = self._waiting.get()
            time.sleep(GATHER_SECONDS)
            batch = [first, *(self._waiting.get() for _ in range(self._waiting.qsize()))]
            send_all(self._broker, filter(None, batch))
            if None in batch:
                return
