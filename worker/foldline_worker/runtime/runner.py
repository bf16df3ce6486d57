"""The one place where a job is claimed, run and settled."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

import structlog
from celery import Celery
from sqlalchemy import Connection, Engine
from sqlalchemy.exc import SQLAlchemyError

from foldline_core.embedders import open_embedder
from foldline_core.errors import Failure, FoldlineError
from foldline_core.profiles import find_profile
from foldline_core.runtime.broker import send_all
from foldline_core.runtime.job_kinds import JobKind, Wake
from foldline_core.runtime.settings import Settings
from foldline_core.search.embedding import ENGLISH, Embedder
from foldline_core.store import jobs, sessions
from foldline_core.store.database import open_engine, without_transaction
from foldline_core.store.jobs import Claim
from foldline_core.store.sessions import OvertakenError, Session
from foldline_worker.runtime.leases import Leases
from foldline_worker.summarizers.brief import Brief

# A step holds no connection while it computes or calls a model, so a few connections serve many threads.
CONNECTIONS = 8
TASK_SECONDS = 0.5
"""After this long, the other sessions of a task go back to the queue, where a free worker may find them."""
# How many texts one step embeds: with the built-in embedder, and with a model that takes tens of milliseconds for each.
QUICK_EMBEDDINGS, SLOW_EMBEDDINGS = 300, 32
SUSPECT_ATTEMPT = 3
"""A job that is claimed this many times without ending is reported as one that may be killing its workers."""

log = structlog.get_logger("foldline.jobs")


@dataclass
class Work:
    """What a step is given. `session` is the row as it was when the job was claimed."""

    engine: Engine
    settings: Settings
    session: Session
    brief: Brief
    embedder: Embedder
    wakes: list[Wake] = field(default_factory=list)

    @property
    def embeddings_per_step(self) -> int:
        return QUICK_EMBEDDINGS if self.embedder is ENGLISH else SLOW_EMBEDDINGS

    def connect(self) -> Connection:
        """Return a connection for statements that need no transaction."""
        return without_transaction(self.engine)

    def owe(self, connection: Connection, kind: JobKind) -> None:
        """Record more work in the step's own transaction. Its worker is woken when the step has ended."""
        self.wakes += jobs.owe(connection, self.session.pk, kind)


@dataclass(frozen=True)
class Next:
    more: bool = False
    again_in: timedelta | None = None
    """If there is no more to do now, run again after this long. Until then, the job does not count as pending."""


DONE, MORE = Next(), Next(more=True)

Step = Callable[[Work], Next]
"""Does one bounded piece of a job. It holds no transaction while it computes or calls a model, and it is safe to
run twice at once: a write that finds the session moved on raises OvertakenError."""


class Runner:
    """Runs jobs. Each process needs its own, created after any fork."""

    def __init__(self, settings: Settings, broker: Celery) -> None:
        self._settings, self._broker = settings, broker
        self.engine = open_engine(
            settings.require("database_url"),
            CONNECTIONS,
            # If a crash of Postgres undoes a commit, its job is still owed, so commits need not wait for the disk.
            synchronous_commit="off",
            # A worker that froze with a session's row locked would hold up that session's requests.
            idle_in_transaction_session_timeout=round(settings.lease_seconds * 1000 / 2),
        )
        self.embedder = open_embedder(settings)
        self._leases = Leases(self.engine, timedelta(seconds=settings.lease_seconds))

    def run(self, kind: JobKind, keys: Sequence[int], step: Step) -> None:
        """Run one step for each of these sessions whose job is due and unclaimed."""
        deadline = time.monotonic() + TASK_SECONDS
        try:
            for done, key in enumerate(keys, 1):
                send_all(self._broker, self._attempt(Wake(key, kind), step))
                if time.monotonic() > deadline:
                    send_all(self._broker, [Wake(waiting, kind) for waiting in keys[done:]])
                    return
        except SQLAlchemyError as error:
            log.warning("database unavailable; the sweep will find the job", kind=kind, error=type(error).__name__)

    def _attempt(self, wake: Wake, step: Step) -> list[Wake]:
        with without_transaction(self.engine) as connection:
            claim = jobs.claim(connection, wake, self._leases.duration)
            # Read the session after the claim, so that it includes every turn that caused this run.
            session = claim and sessions.by_pk(connection, wake.session)
            if claim is None or session is None:
                return []
            if claim.attempts >= SUSPECT_ATTEMPT and session.error_source != claim.kind:
                log.error("job keeps losing its worker", kind=claim.kind, session=session.pk, attempt=claim.attempts)
                sessions.set_failure(connection, session.pk, _failure_of(claim, "its worker keeps dying or stalling."))
                session = session._replace(error_source=claim.kind)
        with structlog.contextvars.bound_contextvars(job=claim.lease, kind=claim.kind, session=session.pk):
            try:
                with self._leases.keeping(claim):
                    return self._step(claim, session, step)
            except Exception as error:
                self._fail(claim, error)
                return []

    def _step(self, claim: Claim, session: Session, step: Step) -> list[Wake]:
        started = time.monotonic()
        profile = find_profile(session.policy.profile, self._settings.profiles_dir)
        brief = Brief(session.policy, profile)
        work = Work(self.engine, self._settings, session, brief, self.embedder)
        try:
            outcome = step(work)
        except Exception as error:
            if not isinstance(error, OvertakenError) and not self._was_taken_back(session):
                raise
            outcome = MORE
        with without_transaction(self.engine) as connection:
            if session.error_source == claim.kind:
                sessions.set_failure(connection, session.pk, None)
            if outcome.more:
                work.wakes += jobs.release(connection, claim)
            else:
                work.wakes += jobs.finish(connection, claim, again_in=outcome.again_in)
        log.info("job step ended", more=outcome.more, seconds=round(time.monotonic() - started, 3))
        return work.wakes

    def _was_taken_back(self, seen: Session) -> bool:
        """Return whether the session was deleted or rewound during the step. Any error from that is no real failure."""
        with without_transaction(self.engine) as connection:
            now = sessions.by_pk(connection, seen.pk)
        return now is None or now.epoch != seen.epoch

    def _fail(self, claim: Claim, error: Exception) -> None:
        log.error("job failed", attempt=claim.attempts, exc_info=error)
        # The text of any error but our own could quote a turn.
        name = type(getattr(error, "orig", error)).__name__
        cause = error.detail if isinstance(error, FoldlineError) else f"{name}; see the worker's log."
        with without_transaction(self.engine) as connection:
            # A worker that has lost its lease records nothing, since another may have finished the job.
            if jobs.back_off(connection, claim):
                sessions.set_failure(connection, claim.session, _failure_of(claim, cause))


def _failure_of(claim: Claim, cause: str) -> Failure:
    return Failure(claim.kind, f"The {claim.kind} job failed and will be tried again: {cause}")
