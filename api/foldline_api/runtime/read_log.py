"""Counting reads for the stats in batches, so that serving a context needs no database write."""

import threading
from collections import defaultdict, deque
from typing import Self

import structlog
from sqlalchemy import Engine
from sqlalchemy.exc import SQLAlchemyError

from foldline_core.store import usage
from foldline_core.usage.savings import Read

FLUSH_SECONDS = 1
MAX_BUFFERED_READS = 100_000

log = structlog.get_logger("foldline.reads")


class ReadLog:
    """Buffers reads and flushes them from a thread. A killed process or a failed flush loses the buffered ones."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._buffer: deque[tuple[int, Read]] = deque(maxlen=MAX_BUFFERED_READS)
        self._flushing = threading.Lock()
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._run, name="read-log", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self.flush()

    def add(self, pk: int, read: Read) -> None:
        self._buffer.append((pk, read))

    def flush(self) -> None:
        with self._flushing:
            by_session = defaultdict[int, list[Read]](list)
            for _ in range(len(self._buffer)):
                pk, read = self._buffer.popleft()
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
