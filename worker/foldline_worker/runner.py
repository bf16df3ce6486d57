"""The one place where a job is claimed, run and settled."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta

import structlog
from celery import Celery
from sqlalchemy import Connection, Engine
from sqlalchemy.exc import SQLAlchemyError

from foldline_core.broker import send_all
from foldline_core.errors import FoldlineError
from foldline_core.profiles import find_profile
from foldline_core.settings import Settings
from foldline_core.store import jobs, sessions
from foldline_core.store.jobs import Claim, JobKind, Wake
from foldline_core.store.sessions import OvertakenError, Session
from foldline_worker.brief import Brief

RENEWALS_PER_LEASE = 4

log = structlog.get_logger("foldline.jobs")


@dataclass
class Work:
    """What a step is given. `session` is the row as it was when the job was claimed."""

    engine: Engine
    settings: Settings
    session: Session
    brief: Brief
    wakes: list[Wake] = field(default_factory=list)

    def owe(self, connection: Connection, kind: JobKind) -> None:
        """Record more work in the step's own transaction. Its worker is woken when the step has ended."""
        self.wakes += jobs.owe(connection, self.session.pk, kind)


@dataclass(frozen=True)
class Next:
    more: bool = False
    again_in: timedelta | None = None
    """With no more to do now: look again after this long. Meanwhile the job is not pending."""


DONE, MORE = Next(), Next(more=True)

Step = Callable[[Work], Next]
"""Does one bounded piece of a job. It holds no transaction while it computes or calls a model, and it is safe to
run twice at once: a write that finds the session moved on raises OvertakenError."""


@dataclass(frozen=True)
class Runner:
    engine: Engine
    settings: Settings
    broker: Celery

    @property
    def _lease(self) -> timedelta:
        return timedelta(seconds=self.settings.lease_seconds)

    def run(self, wake: Wake, step: Step) -> None:
        with self.engine.begin() as connection:
            claim = jobs.claim(connection, wake, self._lease)
            session = claim and sessions.by_pk(connection, wake.session)
        if claim is None or session is None:
            return
        with structlog.contextvars.bound_contextvars(job=claim.lease, kind=claim.kind, session=session.pk):
            try:
                wakes = self._run(claim, session, step)
            except Exception as error:
                log.exception("job failed", attempt=claim.attempts)
                self._fail(claim, error)
            else:
                send_all(self.broker, wakes)

    def _run(self, claim: Claim, session: Session, step: Step) -> list[Wake]:
        started = time.monotonic()
        brief = Brief(session.policy, find_profile(session.policy.profile, self.settings.profiles_dir))
        work = Work(self.engine, self.settings, session, brief)
        with self._renewing(claim):
            try:
                outcome = step(work)
            except OvertakenError:
                outcome = MORE
        with self.engine.begin() as connection:
            if (session.last_error or "").startswith(_failure_of(claim)):
                sessions.set_error(connection, session.pk, None)
            if outcome.more:
                work.wakes += jobs.release(connection, claim)
            else:
                work.wakes += jobs.finish(connection, claim, again_in=outcome.again_in)
        log.info("job step ended", more=outcome.more, seconds=round(time.monotonic() - started, 3))
        return work.wakes

    def _fail(self, claim: Claim, error: Exception) -> None:
        # Any other error's text could quote a turn.
        cause = error.detail if isinstance(error, FoldlineError) else f"{type(error).__name__}; see the worker's log."
        with self.engine.begin() as connection:
            sessions.set_error(connection, claim.session, f"{_failure_of(claim)}{cause}")
            jobs.back_off(connection, claim)

    @contextmanager
    def _renewing(self, claim: Claim) -> Iterator[None]:
        """A lease is short, so that a killed worker's job is soon taken over; a live one keeps renewing it."""
        ended = threading.Event()

        def renew() -> None:
            while not ended.wait(self.settings.lease_seconds / RENEWALS_PER_LEASE):
                try:
                    with self.engine.begin() as connection:
                        jobs.renew(connection, claim, self._lease)
                except SQLAlchemyError:
                    log.warning("lease not renewed", job=claim.lease)

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield
        finally:
            ended.set()


def _failure_of(claim: Claim) -> str:
    return f"The {claim.kind} job failed and will be tried again: "
