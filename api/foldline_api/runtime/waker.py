"""Sending wake-ups to the workers from a background thread, so that no request waits for Redis."""

import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from queue import Full, Queue
from typing import Self

from foldline_core.runtime.broker import open_broker, send_all
from foldline_core.runtime.job_kinds import Wake

MAX_QUEUED_WAKES = 10_000
CLOSE_SECONDS = 2
# Sending a Celery message costs about as much CPU as serving a request. This pause, set by hand, lets wake-ups share a
# message and lets the read that follows a POST go first. A longer one delays every job.
GATHER_SECONDS = 0.02


class Waker:
    """Queues wake-ups and sends them in batches. Dropping one only delays its job, which the sweep will find."""

    def __init__(self, redis_url: str) -> None:
        self._broker = open_broker(redis_url)
        self._queue: Queue[Wake | None] = Queue(MAX_QUEUED_WAKES)
        self._thread = threading.Thread(target=self._send, name="waker", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(Full):
            self._queue.put_nowait(None)
        self._thread.join(CLOSE_SECONDS)

    def wake(self, wakes: Iterable[Wake]) -> None:
        """Queue wake-ups. Call this after the commit, or a worker may look for its job before that is visible."""
        with suppress(Full):
            for wake in wakes:
                self._queue.put_nowait(wake)

    def _send(self) -> None:
        while True:
            first = self._queue.get()
            time.sleep(GATHER_SECONDS)
            batch = [first, *(self._queue.get() for _ in range(self._queue.qsize()))]
            send_all(self._broker, filter(None, batch))
            if None in batch:  # `__exit__` queues None to stop the thread.
                return
