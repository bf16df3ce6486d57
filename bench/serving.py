"""Measures requests against the floor, which is the simplest possible service on the same stack."""

import asyncio
from collections.abc import Iterator, Sequence
from statistics import median

from bench.floor import running_floor
from bench.load import CONNECTIONS, Call, call, compared, latencies, rate
from bench.rig import BUDGET, Figure, Rig, add_worker, drain
from tests.stack import Session, Stack

SAMPLES = 400
LONG = 10_000


def _read(stack: Stack, session: Session, query: str = "") -> Call:
    return call(f"{stack.url}{session.path}/context{query}")


def _posts(stack: Stack, session: Session, turns: Sequence[object]) -> list[Call]:
    return [call(f"{stack.url}{session.path}/turns", {"messages": [turn]}) for turn in turns]


def _fill_context(rig: Rig, session: Session) -> int:
    """A fresh fold leaves room to grow, so post on until the context is nearly at its budget."""
    for turn in rig.turns(1_000, seed=1):
        if (tokens := session.context()["tokens"]) > BUDGET * 0.95:
            return tokens
        session.post([turn])
    raise RuntimeError("the context never filled its budget")


def _against(rig: Rig, floor: Call, calls: Sequence[Call], busy: Sequence[Session] = ()) -> tuple[float, str]:
    pairs = []
    for _ in range(rig.rounds + 1):
        pairs.append((asyncio.run(rate([floor], rig.seconds)), asyncio.run(rate(calls, rig.seconds))))
        drain(busy)  # Work left over would slow the floor's next round.
    floors, ours = zip(*pairs[1:], strict=True)
    return median(own / base for base, own in pairs[1:]), f"{median(ours):,.0f}/s; floor {median(floors):,.0f}/s"


def throughput(rig: Rig) -> Iterator[Figure]:
    with rig.stack(workers=0) as stack, running_floor(stack) as floor_url:
        floor = call(f"{floor_url}/1")
        unfolded = rig.fill(stack, LONG)
        tokens = _fill_context(rig, unfolded)
        ratio, rates = _against(rig, floor, [_read(stack, unfolded)])
        yield Figure("GET context, 10,000 turns, no summary ÷ floor", ratio, f"{rates}; {tokens:,} tokens", least=0.3)

        def posting(sessions: Sequence[Session]) -> list[Call]:
            said = [turn for turn in rig.turns(200) if turn["role"] != "tool" and turn["content"]]
            return [post for posts in zip(*(_posts(stack, s, said) for s in sessions), strict=True) for post in posts]

        writers = [stack.session() for _ in range(CONNECTIONS)]
        yield Figure("POST one turn, workers stopped ÷ floor", *_against(rig, floor, posting(writers)), least=0.4)
        yield Figure("  all to one session", *_against(rig, floor, posting(writers[:1])))
        for session in writers:
            session.request("DELETE")

        add_worker(stack)
        drain([unfolded])
        ratio, rates = _against(rig, floor, posting(writers), busy=writers)
        yield Figure("POST one turn, workers on the same cores ÷ floor", ratio, rates, least=0.4)
        tokens = _fill_context(rig, unfolded)
        drain([unfolded])
        ratio, rates = _against(rig, floor, [_read(stack, unfolded)])
        yield Figure("GET context, 10,000 turns, caught up ÷ floor", ratio, f"{rates}; {tokens:,} tokens", least=0.5)


def latency(rig: Rig) -> Iterator[Figure]:
    with rig.stack(workers=0) as stack, running_floor(stack) as floor_url:
        floor = call(f"{floor_url}/1")
        add_worker(stack)
        session = rig.fill(stack, LONG)
        drain([session])
        read = _read(stack, session)
        steps = [[post, read] for post in _posts(stack, session, rig.turns(SAMPLES, seed=2))]
        # Pause until the step's jobs have ended, so that they do not slow the floor. The floor's first call is a
        # warm-up.
        times = asyncio.run(latencies([[floor, floor]] * SAMPLES, steps, pause=0.05))
        yield compared("Read right after a POST ÷ floor", *times, most=3)

        _fill_context(rig, session)
        drain([session])
        asked = [turn["content"] for turn in rig.turns(SAMPLES * 4, seed=3) if turn["role"] == "user"][:SAMPLES]
        searches = [
            [call(str(stack.http.base_url.join(f"{session.path}/search").copy_set_param("q", q[:200])))] for q in asked
        ]
        times = asyncio.run(latencies([[read]] * len(searches), searches))
        yield compared("Search in 10,000 turns ÷ a plain read", *times, most=10)


def history(rig: Rig) -> Iterator[Figure]:
    with rig.stack(workers=1) as stack:
        sessions = [rig.fill(stack, 1_000), rig.fill(stack, 100_000)]
        drain(sessions)
        for session in sessions:
            _fill_context(rig, session)
        drain(sessions)
        for name, query in (("Read", ""), ("Read that folds afresh,", "?version=latest")):
            times = asyncio.run(latencies(*([[_read(stack, session, query)]] * SAMPLES for session in sessions)))
            yield compared(f"{name} at 100,000 turns ÷ at 1,000", *times, most=1.5)
