"""Measures the workers, and the total cost of one step of an agent."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import psutil
import psycopg

from bench.rig import Figure, Rig, cpu_seconds, drain
from tests.fake_model import FakeModel
from tests.stack import Part, Stack

IMPORTED_TURNS = 5_000
NEVER = 100_000
"""Rounds between two audits."""
BACKLOG_SESSIONS = 640
SLOW_MODEL_SECONDS = 3
STEPPING_SESSIONS = 100
WARMING_SESSIONS = 10
STEPS = 25


def local(rig: Rig) -> Iterator[Figure]:
    with rig.stack(workers=1) as stack:
        drain([rig.fill(stack, 200)])

        def turns_a_second(seeds: range, **policy: object) -> tuple[float, str]:
            parts = {"workers": stack.worker, "Postgres": rig.servers.postgres}
            with _cpu_ms(parts, IMPORTED_TURNS * len(seeds)) as spent:
                drain([rig.fill(stack, IMPORTED_TURNS, seed, **policy) for seed in seeds])
            return 1000 / spent["workers"], f"Postgres took another {spent['Postgres'] / spent['workers']:.0%}"

        unaudited = turns_a_second(range(1, 5), audit_rounds=NEVER)
        yield Figure("Turns summarized and indexed a second of worker CPU", *unaudited, least=1_000)
        yield Figure("  and audited too", *turns_a_second(range(5, 9)))


@contextmanager
def _cpu_ms(parts: dict[str, Part], times: int) -> Iterator[dict[str, float]]:
    """Yield a dictionary that is filled, when the block ends, with each part's CPU time divided by `times`."""
    before = {name: cpu_seconds(part) for name, part in parts.items()}
    spent: dict[str, float] = {}
    yield spent
    spent |= {name: (cpu_seconds(part) - before[name]) * 1000 / times for name, part in parts.items()}


def _total(name: str, spent: dict[str, float]) -> Figure:
    return Figure(name, sum(spent.values()), ", ".join(f"{part} {ms:.1f}" for part, ms in spent.items()))


def _database_bytes(stack: Stack) -> int:
    with psycopg.connect(stack.database_url, autocommit=True) as connection:
        connection.execute("VACUUM")
        return connection.execute("SELECT pg_database_size(current_database())").fetchall()[0][0]


def step(rig: Rig) -> Iterator[Figure]:
    with rig.stack(workers=1) as stack:
        sessions = [rig.fill(stack, 200, seed) for seed in range(STEPPING_SESSIONS)]
        drain(sessions)
        for session in sessions:
            session.context()
        talks = [rig.turns(2 * STEPS, STEPPING_SESSIONS + seed) for seed in range(STEPPING_SESSIONS)]
        steps, stored = STEPPING_SESSIONS * STEPS, _database_bytes(stack)
        servers = {"Postgres": rig.servers.postgres, "Redis": rig.servers.redis}
        with _cpu_ms({"API": stack.api, "workers": stack.worker, **servers}, steps) as spent:
            for start in range(0, 2 * STEPS, 2):
                for session, turns in zip(sessions, talks, strict=True):
                    session.post(turns[start : start + 2])
                    session.context()
                _until_no_job_is_due(stack)
        yield _total("CPU ms for a step (two turns, a read, its jobs)", spent)
        yield Figure("KB stored for a step", (_database_bytes(stack) - stored) / 1000 / steps)

        stack.api.restart()
        warming, unseen = sessions[:WARMING_SESSIONS], sessions[WARMING_SESSIONS:]
        for session in warming:
            session.context()
        with _cpu_ms({"API": stack.api, "Postgres": rig.servers.postgres}, len(unseen)) as spent:
            for session in unseen:
                session.context()
        yield _total("CPU ms for a read that misses the API's cache", spent)


def _until_no_job_is_due(stack: Stack) -> None:
    """Wait until no job is pending. This asks Postgres, since polling each session would add seconds."""
    with psycopg.connect(stack.database_url, autocommit=True) as connection:
        while connection.execute("SELECT 1 FROM jobs WHERE NOT deferred LIMIT 1").fetchone():
            time.sleep(0.05)


class _Drained(NamedTuple):
    calls_a_second: float
    most_in_flight: int
    busy_percent: float
    """How busy the machine's cores were, on average."""

    def __str__(self) -> str:
        return f"{self.calls_a_second:.1f} calls/s with the cores {self.busy_percent:.0f}% busy"


def _drain_backlog(rig: Rig, workers: int, model_seconds: float) -> _Drained:
    with FakeModel() as fake, rig.stack(workers=0, **fake.env) as stack:
        fake.set(delay=model_seconds)
        pools = [stack.add_worker(index=False) for _ in range(workers)]
        stack.add_worker(models=False)
        policy = {"economize": False, "audit_rounds": NEVER}
        drain([rig.fill(stack, 24, seed, **policy) for seed in range(8)])
        for pool in pools:
            pool.freeze()
        sessions = [rig.fill(stack, 24, seed, **policy) for seed in range(BACKLOG_SESSIONS)]
        while sessions[-1].get(wait=0.2)["indexed_through"] < 24:
            pass
        started, called = time.perf_counter(), len(fake.requests)
        psutil.cpu_percent()
        for pool in pools:
            pool.thaw()
        _until_no_job_is_due(stack)
        rate = (len(fake.requests) - called) / (time.perf_counter() - started)
        return _Drained(rate, fake.most_in_flight, psutil.cpu_percent())


def models(rig: Rig) -> Iterator[Figure]:
    one, two = (_drain_backlog(rig, workers, 1) for workers in (1, 2))
    yield Figure("Model calls in flight, one worker", one.most_in_flight, "the model takes 1 s", least=32)
    yield Figure("Backlog drained, two workers ÷ one", two.calls_a_second / one.calls_a_second, f"{one}; {two}", 1.8)
    one, two = (_drain_backlog(rig, workers, SLOW_MODEL_SECONDS) for workers in (1, 2))
    yield Figure(f"  if it takes {SLOW_MODEL_SECONDS} s", two.calls_a_second / one.calls_a_second, f"{one}; {two}")
