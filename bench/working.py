"""The workers, and what a step of an agent costs all parts together."""

import time
from collections.abc import Iterator

from bench.rig import Figure, Rig, cpu_seconds, drain
from tests.fake_model import FakeModel

BACKLOG_SESSIONS = 640
STEPPING_SESSIONS = 40
STEPS = 25


def local(rig: Rig) -> Iterator[Figure]:
    with rig.stack(workers=1) as stack:
        drain([rig.fill(stack, 200)])
        before, database = cpu_seconds(stack.worker), cpu_seconds(rig.servers.postgres)
        drain([rig.fill(stack, 5_000, seed) for seed in range(4)])
        spent, database = cpu_seconds(stack.worker) - before, cpu_seconds(rig.servers.postgres) - database
        detail = f"Postgres took another {database / spent:.0%}"
        yield Figure("Turns folded and indexed a second of worker CPU", 20_000 / spent, detail, least=1_000)


def step(rig: Rig) -> Iterator[Figure]:
    with rig.stack(workers=1) as stack:
        sessions = [rig.fill(stack, 200, seed) for seed in range(STEPPING_SESSIONS)]
        drain(sessions)
        for session in sessions:
            session.context()
        parts = {
            "API": stack.api,
            "workers": stack.worker,
            "Postgres": rig.servers.postgres,
            "Redis": rig.servers.redis,
        }
        before = {name: cpu_seconds(part) for name, part in parts.items()}
        turns = rig.turns(2 * STEPS, seed=1)
        for start in range(0, len(turns), 2):
            for session in sessions:
                session.post(turns[start : start + 2])
                session.context()
            drain(sessions[-1:])
        spent = {
            name: (cpu_seconds(part) - before[name]) * 1000 / len(sessions) / STEPS for name, part in parts.items()
        }
        detail = ", ".join(f"{name} {milliseconds:.1f}" for name, milliseconds in spent.items())
        yield Figure("CPU ms for a step (two turns, a read, its jobs)", sum(spent.values()), detail)


def models(rig: Rig) -> Iterator[Figure]:
    rates = []
    for workers in (1, 2):
        with FakeModel() as fake, rig.stack(workers=0, **fake.env) as stack:
            fake.set(delay=1)
            pools = [stack.add_worker(index=False) for _ in range(workers)]
            stack.add_worker(models=False)
            policy = {"economize": False, "audit_rounds": 100_000}
            drain([rig.fill(stack, 24, seed, **policy) for seed in range(8)])
            for pool in pools:
                pool.freeze()
            sessions = [rig.fill(stack, 24, seed, **policy) for seed in range(BACKLOG_SESSIONS)]
            while sessions[-1].get(wait=0.2)["indexed_through"] < 24:
                pass
            started, called = time.perf_counter(), len(fake.requests)
            for pool in pools:
                pool.thaw()
            drain(reversed(sessions))
            rates.append((len(fake.requests) - called) / (time.perf_counter() - started))
            if workers == 1:
                yield Figure("Model calls in flight, one worker", fake.most_in_flight, "the model takes 1 s", least=32)
    yield Figure(
        "Backlog drained, two workers ÷ one", rates[1] / rates[0], "{:.1f} and {:.1f} calls/s".format(*rates), 1.8
    )
