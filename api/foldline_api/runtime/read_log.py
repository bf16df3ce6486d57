"""Counting what was served without making each read a write."""

import threading
from collections import defaultdict, deque
from typing import Self

import structlog
from sqlalchemy import Engine
from sqlalchemy.exc import SQLAlchemyError

from foldline_core.store import usage
from foldline_core.usage.savings import Read

FLUSH_SECONDS = 1
MOST_WAITING = 100_000

log = structlog.get_logger("foldline.reads")


class ReadLog:
    """These are statistics: a process that is killed loses its last second of them."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._waiting: deque[tuple[int, Read]] = deque(maxlen=MOST_WAITING)
        self._flushing = threading.Lock()
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._run, name="read-log", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self.flush()

    def add(self, pk: int, read: Read) -> None:
        self._waiting.append((pk, read))

    def flush(self) -> None:
        with self._flushing:
            by_session = defaultdict[int, list[Read]](list)
            for _ in range(len(self._waiting)):
                pk, read = self._waiting.popleft()
                by_session[pk].append(read)
            try:
                if by_session:
                    with self._engine.begin() as connection:
                        usage.add_reads(connection, by_session)
            except SQLAlchemyError as error:
                log.warning("reads not counted", sessions=len(by_session), error=type(error).__name__)

    def _run(self) -> None:
        while not self._closed.wait(FLUSH_SECONDS):
            self.flush()
