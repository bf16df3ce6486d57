"""Renews the leases of running jobs. A lease is short, so that another worker soon takes over from a dead one."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import structlog
from sqlalchemy import Engine
from sqlalchemy.exc import SQLAlchemyError

from foldline_core.store import jobs
from foldline_core.store.database import without_transaction
from foldline_core.store.jobs import Claim

RENEWALS_PER_LEASE = 4

log = structlog.get_logger("foldline.jobs")


class Leases:
    """Renews this process's leases from one thread. Threads do not survive a fork, so create it afterwards."""

    def __init__(self, engine: Engine, duration: timedelta) -> None:
        self._engine, self.duration = engine, duration
        self._held: set[Claim] = set()
        threading.Thread(target=self._renew, name="leases", daemon=True).start()

    @contextmanager
    def keeping(self, claim: Claim) -> Iterator[None]:
        self._held.add(claim)
        try:
            yield
        finally:
            self._held.remove(claim)

    def _renew(self) -> None:
        while True:
            time.sleep(self.duration.total_seconds() / RENEWALS_PER_LEASE)
            if held := self._held.copy():
                try:
                    with without_transaction(self._engine) as connection:
                        jobs.renew(connection, held, self.duration)
                except SQLAlchemyError as error:
                    log.warning("leases not renewed", jobs=len(held), error=type(error).__name__)
