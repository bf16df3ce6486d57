"""Agents that post and read while something breaks, and what must hold once it is mended."""

import itertools
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import httpx
import psycopg

from tests.stack import PATIENCE_SECONDS, eventually

POLICY = {"budget": 1500, "keep_rounds": 2, "trigger_rounds": 3, "economize": False}
UNFOLDED_TURNS = 2 * (POLICY["keep_rounds"] + POLICY["trigger_rounds"])
RECOVERY_SECONDS = 60
PAUSE_SECONDS = 0.2


def talk(first, rounds, cargo="tiles"):
    return [
        {"role": role, "content": text}
        for n in range(first, first + rounds)
        for role, text in (
            ("user", f"Please send crate {n} of the {cargo} to the north yard, and tell me when it has left."),
            ("assistant", f"Crate {n} of the {cargo} has left for the north yard, where it should be by noon."),
        )
    ]


def sql(stack, query, *values):
    with psycopg.connect(stack.database_url, autocommit=True) as connection:
        cursor = connection.cursor(row_factory=psycopg.rows.namedtuple_row).execute(query, values or None)
        return cursor.fetchall() if cursor.description else None


def job_of(stack, session, kind):
    query = """SELECT jobs.*, due_at - now() AS due_in FROM jobs JOIN sessions ON pk = session
               WHERE id = %s AND kind = %s"""
    return next(iter(sql(stack, query, session.id, kind)), None)


def assert_whole(session, posted):
    """Nobody compacts or posts to help it along."""
    state = eventually(lambda: not (now := session.get(wait=1))["pending"] and now, RECOVERY_SECONDS)
    assert state["last_seq"] == state["indexed_through"] == len(posted)
    assert state["through_seq"] >= len(posted) - UNFOLDED_TURNS

    turns = [
        turn for first in range(1, len(posted) + 1, 1000) for turn in session.get("/turns", **{"from": first})["turns"]
    ]
    assert [(turn["seq"], turn["message"]) for turn in turns] == list(enumerate(posted, 1))

    head, line = 0, 0
    for version in session.get("/summaries", limit=1000)["summaries"]:
        # An audit that was put off may add to the line at any time.
        if version["status"] == "active":
            assert (version["parent"], version["from_seq"]) == (head, line + 1)
            head, line = version["version"], version["through_seq"]
    assert head >= state["version"]
    assert line == state["through_seq"]


class Reply(NamedTuple):
    method: str
    status: int | None
    """None if the connection failed."""
    seconds: float


class Agent:
    """It repeats a POST until it is acknowledged, trying each API in turn, as a client behind a balancer would."""

    def __init__(self, stack, by_key):
        self.session, self.posted, self.replies = stack.session(), [], []
        self.session.put(**POLICY)
        self._urls, self._by_key = itertools.cycle([api.url for api in stack.apis]), by_key

    def run(self, http, stopped):
        while not stopped.wait(PAUSE_SECONDS):
            new, first = talk(len(self.posted) // 2, 1), len(self.posted) + 1
            body, headers = {"messages": new, "start": first}, {}
            if self._by_key:
                body, headers = {"messages": new}, {"Idempotency-Key": str(first)}
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not (receipt := self._try(http, "POST", "/turns", json=body, headers=headers)):
                assert time.monotonic() < deadline
                time.sleep(PAUSE_SECONDS)
            assert (receipt["first_seq"], receipt["last_seq"]) == (first, first + 1)
            self.posted += new
            if context := self._try(http, "GET", "/context"):
                assert context["tokens"] <= POLICY["budget"]
                assert context["messages"][-2:] == new
                covered = [seq for span in context["coverage"] for seq in range(span["from"], span["to"] + 1)]
                assert covered == list(range(1, first + 2))

    def _try(self, http, method, path, **options):
        started = time.monotonic()
        try:
            response = http.request(method, next(self._urls) + self.session.path + path, **options)
        except (httpx.NetworkError, httpx.RemoteProtocolError):
            self.replies.append(Reply(method, None, time.monotonic() - started))
            return None
        self.replies.append(Reply(method, response.status_code, time.monotonic() - started))
        if response.status_code == 503:
            assert int(response.headers["Retry-After"]) > 0
            return None
        assert response.is_success, response.text
        return response.json()


class Traffic:
    """Leaving the block stops the agents and checks their sessions."""

    def __init__(self, stack):
        self.agents = [Agent(stack, by_key) for by_key in (True, False)]
        self._stopped = threading.Event()

    def __enter__(self):
        self._http = httpx.Client(timeout=RECOVERY_SECONDS, trust_env=False)
        self._threads = ThreadPoolExecutor(len(self.agents))
        self._runs = [self._threads.submit(agent.run, self._http, self._stopped) for agent in self.agents]
        self.advance(2)
        return self

    def __exit__(self, failure, *_):
        self._stopped.set()
        self._threads.shutdown()
        self._http.close()
        if not failure:
            for run, agent in zip(self._runs, self.agents, strict=True):
                run.result()
                assert_whole(agent.session, agent.posted)

    def _each_until(self, enough):
        """Gives the replies from now until every agent has had enough."""
        marks = [len(agent.replies) for agent in self.agents]

        def fresh():
            for run in self._runs:
                if run.done():
                    run.result()
            return [agent.replies[mark:] for agent, mark in zip(self.agents, marks, strict=True)]

        eventually(lambda: all(map(enough, fresh())))
        return [reply for replies in fresh() for reply in replies]

    def advance(self, rounds=6):
        """By default, enough rounds to owe a fold."""
        return self._each_until(lambda replies: sum(reply.status == 202 for reply in replies) >= rounds)

    def advance_undisturbed(self):
        """Waiting for a dead broker would cost each request at least its timeout of a second."""
        replies = self.advance()
        assert {reply.status for reply in replies} == {200, 202}
        for method in ("POST", "GET"):
            assert statistics.median(reply.seconds for reply in replies if reply.method == method) < 1

    def be_refused(self):
        return self._each_until(lambda replies: sum(reply.status == 503 for reply in replies) >= 3)
