"""Sessions that fail, kill, stall or flood share one index process with live ones."""

import os
import signal
import time
from contextlib import contextmanager
from datetime import timedelta

import psycopg
import pytest
import redis

from foldline_core.runtime.broker import ORDINARY, PRIORITY_SEPARATOR, open_broker, send_all
from foldline_core.runtime.job_kinds import Wake
from foldline_worker.scheduling.sweep import DELIVERY_TIME
from tests.faults.traffic import POLICY, Traffic, assert_whole, job_of, sql, talk
from tests.stack import children, eventually

LEASE_SECONDS = 2
RETENTION_DAYS = 30


@pytest.fixture(scope="module")
def stack(start_module_foldline):
    return start_module_foldline(FOLDLINE_LEASE_SECONDS=LEASE_SECONDS, FOLDLINE_RETENTION_DAYS=RETENTION_DAYS)


@pytest.fixture
def session(stack):
    made = stack.session()
    made.put(**POLICY)
    return made


@contextmanager
def held_in_mid_job(stack, session):
    """Its index job starts, and waits for the session's row until the block ends."""
    with psycopg.connect(stack.database_url) as connection:
        stack.worker.freeze()
        try:
            session.post(talk(0, 8))
            connection.execute("SELECT 1 FROM sessions WHERE id = %s FOR UPDATE", [session.id])
        finally:
            stack.worker.thaw()
        waiting = "SELECT 1 FROM pg_stat_activity WHERE %s = ANY (pg_blocking_pids(pid))"
        eventually(lambda: sql(stack, waiting, connection.info.backend_pid))
        yield


def test_a_session_that_always_fails_backs_off_and_starves_no_other(stack, session):
    rule = f"CHECK (id <> '{session.id}' OR indexed_through = 0)"
    sql(stack, f"ALTER TABLE sessions ADD CONSTRAINT sabotage {rule}")
    session.put(instructions="A private remark.")
    with Traffic(stack) as traffic:
        session.post(talk(0, 8))
        failed = eventually(lambda: (job := job_of(stack, session, "index")).attempts >= 3 and not job.lease and job)
        assert failed.due_at - failed.woken_at == timedelta(seconds=2 ** (failed.attempts - 1))
        session.post(talk(8, 1))
        assert job_of(stack, session, "index").due_at >= failed.due_at
        traffic.advance_undisturbed()
    assert session.get()["last_error"].startswith("The index job failed and will be tried again: CheckViolation")
    # Postgres quotes the row in its error.
    assert "CheckViolation" in stack.worker.log()
    assert "private remark" not in stack.worker.log()

    sql(stack, "ALTER TABLE sessions DROP CONSTRAINT sabotage")
    assert_whole(session, talk(0, 9))
    assert session.get()["last_error"] is None


def test_a_job_that_keeps_killing_its_worker_is_held_back_and_reported(stack, session):
    def kill_the_process_at(attempt):
        job = eventually(lambda: (job := job_of(stack, session, "index")).attempts == attempt and job)
        (process,) = children(stack.worker.processes[0].pid)
        os.kill(process, signal.SIGKILL)
        return job

    with Traffic(stack) as traffic:
        with held_in_mid_job(stack, session):
            kill_the_process_at(1)
            kill_the_process_at(2)
            third = eventually(lambda: (job := job_of(stack, session, "index")).attempts == 3 and job)
            assert third.due_at - third.owed_at > timedelta(seconds=4 * LEASE_SECONDS)
            traffic.advance_undisturbed()
        assert_whole(session, talk(0, 8))
    assert session.get()["last_error"] is None
    assert "job keeps losing its worker" in stack.worker.log()


def test_a_worker_that_froze_with_a_row_locked_loses_the_lock(stack, session):
    try:
        with held_in_mid_job(stack, session):
            stack.worker.freeze()
        assert session.request("DELETE", "/turns", params={"from": 15}, timeout=30).is_success
    finally:
        stack.worker.thaw()
    assert_whole(session, talk(0, 7))


def test_a_huge_import_does_not_hold_up_a_live_session(stack, session):
    huge = stack.session()
    with Traffic(stack) as traffic:
        stack.worker.freeze()
        try:
            for first in range(0, 7_500, 500):
                huge.post(talk(first, 500))
            session.post(talk(0, 8))
        finally:
            stack.worker.thaw()
        assert_whole(session, talk(0, 8))
        traffic.advance_undisturbed()
    state = huge.get()
    assert 0 < state["indexed_through"] < state["last_seq"]
    assert huge.request("DELETE").status_code == 204


def test_a_backlog_does_not_starve_the_sweep_and_the_sweep_does_not_add_to_it(stack, session):
    queue = f"index{PRIORITY_SEPARATOR}{ORDINARY}"
    with redis.Redis.from_url(stack.redis_url) as client, open_broker(stack.redis_url) as broker:
        stack.worker.freeze()
        try:
            for nobody in range(3):
                send_all(broker, [Wake(-nobody, "index")])
            client.lpush(queue, *[client.lindex(queue, 0)] * 20_000)
            session.post(talk(0, 8))
            idle = stack.session()
            idle.put()
            sql(stack, "UPDATE sessions SET active_at = '2000-01-01' WHERE id = %s", idle.id)
            time.sleep(DELIVERY_TIME.total_seconds())
            waiting = job_of(stack, session, "index")
        finally:
            stack.worker.thaw()
        eventually(lambda: idle.request("GET").status_code == 404)
        swept = job_of(stack, session, "index")
        assert client.delete(queue)
    assert swept.woken_at == waiting.woken_at
    assert_whole(session, talk(0, 8))


def test_retention_removes_only_sessions_that_were_idle_too_long(stack):
    old, revived, young = (stack.session() for _ in range(3))
    age = "UPDATE sessions SET active_at = now() - %s WHERE id = %s RETURNING pk"
    for each in (old, revived, young):
        each.post(talk(0, 20))
        each.compact()
    sql(stack, age, timedelta(days=RETENTION_DAYS - 1), revived.id)
    revived.post(talk(20, 1))
    sql(stack, age, timedelta(days=RETENTION_DAYS - 2), young.id)
    (gone,) = sql(stack, age, timedelta(days=RETENTION_DAYS - 1), old.id)
    ids = [each.id for each in (old, revived, young)]
    sql(stack, "UPDATE sessions SET active_at = active_at - interval '25 hours' WHERE id = ANY (%s)", ids)

    eventually(lambda: old.request("GET").status_code == 404)
    assert (revived.get()["last_seq"], young.get()["last_seq"]) == (42, 40)
    for (table,) in sql(stack, "SELECT table_name FROM information_schema.columns WHERE column_name = 'session'"):
        assert not sql(stack, f"SELECT 1 FROM {table} WHERE session = %s", gone.pk)
