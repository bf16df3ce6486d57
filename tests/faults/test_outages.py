"""One deployment with two of every part. Each test breaks something under traffic, and mends it."""

import socket
from contextlib import contextmanager
from datetime import timedelta
from itertools import count

import pytest
import redis

from foldline_cli.stack.network import LOOPBACK
from foldline_core.runtime.broker import open_broker, send_all
from foldline_core.runtime.job_kinds import Wake
from foldline_core.store.watchdog import SILENCE_SECONDS
from tests.fake_model import FakeModel
from tests.faults.traffic import POLICY, Traffic, assert_whole, job_of, sql, talk
from tests.stack import eventually

LEASE_SECONDS = 3
SLOW_SECONDS = 3


@pytest.fixture(scope="module")
def model():
    with FakeModel() as fake:
        yield fake


@pytest.fixture(scope="module")
def deployment(start_module_foldline, model):
    settings = {"FOLDLINE_LEASE_SECONDS": LEASE_SECONDS, "FOLDLINE_MODEL_TIMEOUT_SECONDS": 2 * LEASE_SECONDS}
    return start_module_foldline(apis=2, workers=2, beats=2, own_servers=True, **settings, **model.env)


@pytest.fixture
def stack(deployment, model):
    """One failed test does not fail the rest."""
    yield deployment
    model.set()
    for part in (deployment.postgres, deployment.redis, *deployment.apis, *deployment.workers, *deployment.beats):
        if part.running:
            part.thaw()
        else:
            part.start()


@contextmanager
def down(*parts, how="kill"):
    for part in parts:
        getattr(part, how)()
    try:
        yield
    finally:
        for part in parts:
            part.thaw() if how == "freeze" else part.start(wait=False)
        for part in parts:
            part.wait_until_ready()


class InModelCall:
    """A session whose fold job is waiting for the model's answer."""

    cargoes = (f"tiles{letter}" for letter in "abcdefghijklmnopqrstuvwxyz")

    def __init__(self, stack, model, **behaviour):
        self.stack, self.session, self.posted, self.cargo = stack, stack.session(), [], next(self.cargoes)
        self.session.put(**POLICY)
        model.set(**behaviour or {"delay": SLOW_SECONDS})
        # After an earlier fault a worker may be resting the model, and fold these turns by itself.
        for first in count(0, 8):
            self.posted += talk(first, 8, self.cargo)
            self.session.post(self.posted, start=1)
            eventually(lambda: self.calls(model) or not self.session.get()["pending"])
            if self.calls(model):
                break
        self.lease = job_of(stack, self.session, "fold").lease

    def calls(self, model):
        return [call for call in model.calls(task="summary") if self.cargo in call.prompt]

    def folds(self):
        return [v["version"] for v in self.session.get("/summaries")["summaries"] if v["kind"] == "incremental"]

    def wait_for_its_end(self):
        eventually(lambda: any(self.lease in worker.log() for worker in self.stack.workers))


def test_every_task_is_delivered_twice(stack):
    with Traffic(stack) as traffic, open_broker(stack.redis_url) as broker:
        repeated = set()

        def repeat_what_is_owed():
            owed = [Wake(*row) for row in sql(stack, "SELECT session, kind FROM jobs")]
            for _ in range(2):
                send_all(broker, owed)
            repeated.update(wake.kind for wake in owed)
            return repeated >= {"index", "fold"} and all(len(agent.posted) > 40 for agent in traffic.agents)

        eventually(repeat_what_is_owed)


@pytest.mark.parametrize("recreated", [False, True])
def test_a_session_is_deleted_in_mid_job(stack, model, recreated):
    with Traffic(stack):
        job = InModelCall(stack, model)
        (old,) = sql(stack, "SELECT pk FROM sessions WHERE id = %s", job.session.id)
        assert job.session.request("DELETE").status_code == 204
        model.set()
        if recreated:
            job.session.put(**POLICY)
            job.session.post(talk(0, 8, "bricks"))
        job.wait_for_its_end()
    for table in ("turns", "versions", "jobs", "session_spend"):
        assert not sql(stack, f"SELECT 1 FROM {table} WHERE session = %s", old.pk)
    if recreated:
        assert_whole(job.session, talk(0, 8, "bricks"))
        assert job.cargo not in job.session.request("GET", "/summaries").text
    else:
        assert job.session.request("GET").status_code == 404


def test_a_frozen_worker_wakes_after_its_lease_was_taken(stack, model):
    sleeper, other = stack.workers
    with Traffic(stack) as traffic:
        with down(other, how="freeze"):
            job = InModelCall(stack, model)
            sleeper.freeze()
        model.set()
        traffic.advance_undisturbed()
        assert_whole(job.session, job.posted)
        written = job.folds()
        assert job.lease not in sleeper.log()
        sleeper.thaw()
        job.wait_for_its_end()
    assert job.folds() == written
    assert "job failed" not in (job.session.get()["last_error"] or "")


def test_workers_are_killed_in_a_model_call(stack, model):
    with Traffic(stack) as traffic:
        job = InModelCall(stack, model)
        with down(*stack.workers):
            model.set()
            traffic.advance_undisturbed()
            assert job.session.get()["pending"]
    assert_whole(job.session, job.posted)
    assert len(job.calls(model)) > 1


def test_a_worker_that_is_told_to_stop_finishes_its_model_call(stack, model):
    leaving, other = stack.workers
    with Traffic(stack), down(other, how="freeze"):
        job = InModelCall(stack, model)
        model.set()
        assert leaving.drain() == [0, 0]
        assert job.session.get("/summaries/latest")["author"] != "local"
        assert job.lease in leaving.log()
    assert_whole(job.session, job.posted)


def test_redis_is_stopped_restarted_and_flushed(stack):
    with Traffic(stack) as traffic:
        with down(stack.redis):
            traffic.advance_undisturbed()
        traffic.advance()
        with down(*stack.workers, how="freeze"), redis.Redis.from_url(stack.redis_url) as broker:
            traffic.advance()
            assert broker.dbsize()
            broker.flushall()


def test_redis_is_frozen(stack):
    with Traffic(stack) as traffic, down(stack.redis, how="freeze"):
        complaints = stack.api.log().count("wake-up not sent")
        stack.session().post(talk(0, 1))
        while stack.api.log().count("wake-up not sent") == complaints:
            traffic.advance_undisturbed()
        traffic.advance_undisturbed()


@pytest.mark.parametrize("how", ["stop", "crash", "freeze"])
def test_postgres_goes_away(stack, how):
    with Traffic(stack) as traffic:
        traffic.advance()
        with down(stack.postgres, how=how):
            replies = traffic.be_refused()
            for path in ("/readyz", f"{traffic.agents[0].session.path}/context"):
                refusal = stack.http.get(path)
                assert (refusal.status_code, refusal.json()["code"]) == (503, "database_unavailable")
            assert stack.http.get("/healthz").status_code == 200
        assert max(reply.seconds for reply in replies) < 4 * SILENCE_SECONDS
        traffic.advance()


def test_an_api_is_killed_between_commit_and_wake_up(stack):
    """Its broker is a socket that never answers, so the wake-up is still in its hands when it dies."""
    with socket.create_server((LOOPBACK, 0)) as silent:
        doomed = stack.add_api(FOLDLINE_REDIS_URL=f"redis://{LOOPBACK}:{silent.getsockname()[1]}")
        session = stack.session()
        session.put(**POLICY)
        with Traffic(stack) as traffic:
            traffic.advance()
            assert stack.http.post(f"{doomed.url}{session.path}/turns", json={"messages": talk(0, 8)}).is_success
            doomed.kill()
            stack.apis.remove(doomed)
            assert None in {reply.status for reply in traffic.advance()}
    assert_whole(session, talk(0, 8))


def test_the_model_hangs(stack, model):
    """Each call outlasts a lease, and yet no second worker takes the job."""
    with Traffic(stack) as traffic:
        job = InModelCall(stack, model, mode="hang")
        outlasted = job_of(stack, job.session, "fold").lease_until + timedelta(seconds=LEASE_SECONDS)

        def is_renewed():
            now = job_of(stack, job.session, "fold")
            assert now.lease == job.lease
            return now.lease_until > outlasted

        eventually(is_renewed)
        traffic.advance_undisturbed()
    assert_whole(job.session, job.posted)
    assert job.session.get("/summaries/latest")["author"] == "local"
