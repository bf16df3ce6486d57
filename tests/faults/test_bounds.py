"""No request makes Foldline store or hold without bound, and a database's troubles are told apart."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg

from foldline_api.runtime.resources import THREAD_CONNECTIONS
from foldline_core.store.folds import OTHER_ROOMS
from tests.access.callers import refusal
from tests.talk import calls, chat, result, user


def test_only_a_few_budgets_keep_folds(foldline, session):
    session.put(budget=500)
    session.post(chat(40))
    session.settle()
    own = session.context()["fold"]
    for budget in range(600, 630):
        session.context(budget=budget)
    with psycopg.connect(foldline.database_url) as connection:
        query = "SELECT count(DISTINCT room) FROM folds JOIN sessions ON pk = session WHERE id = %s"
        assert connection.execute(query, [session.id]).fetchone() == (OTHER_ROOMS + 1,)
    assert session.context()["fold"] == own


def test_crossed_forks_are_refused_and_never_deadlock(foldline):
    pair = [foldline.session() for _ in range(2)]
    for session in pair:
        session.post(chat(2))
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda i: pair[i % 2].request("POST", "/fork", json={"id": pair[1 - i % 2].id}), range(80))
    assert set(map(refusal, answers)) == {(409, "session_exists")}


def test_a_crowd_of_calls_is_refused_with_a_budget_that_then_holds_it(session):
    ids = [f"c{i}" for i in range(300)]
    session.post([user("Check them all."), calls(*ids), *(result(id, "It has shipped. " * 9) for id in ids)])
    least = session.request("GET", "/context", params={"budget": 1_000}).json()["min_budget"]
    assert session.context(budget=least)["tokens"] <= least
    assert refusal(session.request("GET", "/context", params={"budget": least - 1})) == (422, "budget_too_small")


def test_a_full_disk_is_named_and_makes_the_server_unready_until_it_has_room(start_foldline):
    stack = start_foldline(workers=0, beats=0)
    with psycopg.connect(stack.database_url, autocommit=True) as connection:
        full = "LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$"
        connection.execute(f"""
            CREATE FUNCTION full_row() RETURNS trigger {full};
            CREATE FUNCTION full_table() RETURNS event_trigger {full};
            CREATE TRIGGER is_full BEFORE INSERT ON turns EXECUTE FUNCTION full_row();
            CREATE EVENT TRIGGER is_full ON ddl_command_start WHEN TAG IN ('CREATE TABLE AS')
                EXECUTE FUNCTION full_table()
        """)
        assert refusal(stack.session().request("POST", "/turns", json={"messages": chat(1)})) == (503, "database_full")
        assert refusal(stack.http.get("/readyz")) == (503, "database_full")
        connection.execute("DROP FUNCTION full_row, full_table CASCADE")
    assert stack.http.get("/readyz").status_code == 200


def test_exports_that_nobody_reads_leave_connections_for_other_requests(foldline, session):
    session.post([user(f"Page {number}. " + "x " * 300_000) for number in range(24)])
    with ExitStack() as held:
        for _ in range(THREAD_CONNECTIONS + 2):
            stalled = held.enter_context(socket.create_connection(("127.0.0.1", foldline.http.base_url.port)))
            stalled.sendall(f"GET {session.path}/export HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        for other in (foldline.session() for _ in range(5)):
            other.post(chat(1))
            assert other.context()["messages"] == chat(1)
    session.request("DELETE")
