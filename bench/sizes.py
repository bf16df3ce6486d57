"""Measures an agent's step at the sizes that coding agents use, by the API and through the proxy."""

import asyncio
import itertools
import time
from collections import Counter
from collections.abc import Iterator
from statistics import median, quantiles

import httpx
import psutil

from bench import coding
from bench.floor import running_floor
from bench.load import CONNECTIONS, call, compared, latencies, spread
from bench.rig import Figure, Rig, add_worker, drain
from foldline_cli.stack.network import LOOPBACK, free_port
from tests.stack import Stack

CONTEXT, HISTORY = 100_000, 200_000
STEPS, PROXIED_STEPS, STREAMS = 400, 120, 200
TURNS_AT_ONCE = 200
PAUSE_SECONDS = 0.06
"""After each step, so that its jobs have ended before the floor is timed."""
USUAL_FILL = 0.78
"""A context grows from 55% of its budget to all of it, so this is how full it is on average."""


def _time_steps(stack: Stack, floor: str, tokens: int, count: int) -> tuple[list[float], list[float], str]:
    """Return the times of the floor and of a POST with its read, for contexts of this many tokens on average."""
    session, source = stack.session(), coding.steps()
    session.put(budget=int(tokens / USUAL_FILL), profile="coding")
    history = coding.take(source, 2 * tokens)
    for start in range(0, len(history), TURNS_AT_ONCE):
        session.post(history[start : start + TURNS_AT_ONCE])
    drain([session])
    while (answer := session.request("GET", "/context")).json()["tokens"] < tokens:
        session.post(coding.take(source, tokens // 50))
    drain([session])
    url, same_bytes = stack.url + session.path, call(f"{floor}/1/{len(answer.content)}")
    steps = [
        [call(f"{url}/turns", {"messages": step}), call(f"{url}/context")] for step in itertools.islice(source, count)
    ]
    floors, ours = asyncio.run(latencies([[same_bytes]] * count, steps, pause=PAUSE_SECONDS, whole_steps=True))
    folds = session.context()["fold"] - answer.json()["fold"]
    return floors, ours, f"{len(answer.content) / 1e6:.1f} MB, {folds} folds"


def size(rig: Rig) -> Iterator[Figure]:
    with rig.stack(workers=0) as stack, running_floor(stack) as floor:
        add_worker(stack)
        floors, ours, detail = _time_steps(stack, floor, CONTEXT, STEPS)
        yield compared("POST and read, 100,000 tokens ÷ floor", floors, ours, most=4)
        yield Figure("  its 99th percentile ÷ its median", quantiles(ours, n=100)[-1] / median(ours), detail, most=10)
        _, big, detail = _time_steps(stack, floor, 10 * CONTEXT, STEPS // 4)
        yield Figure("  ten times the context ÷ it", median(big) / median(ours), f"{spread(big)}; {detail}", most=12)


def proxy(rig: Rig) -> Iterator[Figure]:
    port = free_port()
    upstreams = f'{{"mock": "http://{LOOPBACK}:{port}"}}'
    with (
        rig.stack(workers=0, FOLDLINE_UPSTREAMS=upstreams, FOLDLINE_PROXY_BUDGET=CONTEXT) as stack,
        running_floor(stack, port) as mock,
    ):
        add_worker(stack)
        source, proxied = coding.steps(), f"{stack.url}/proxy/mock/chat/completions"
        history = coding.take(source, HISTORY)
        first = stack.http.post(proxied, json={"model": "m", "messages": history}).raise_for_status()
        drain([stack.session(first.headers["X-Foldline-Session"])])
        grown = itertools.accumulate(itertools.islice(source, PROXIED_STEPS), initial=history)
        bodies = [{"model": "m", "messages": messages} for messages in grown]
        scripts = ([[call(url, body)] for body in bodies] for url in (f"{mock}/chat/completions", proxied))
        times = asyncio.run(latencies(*scripts, pause=PAUSE_SECONDS))
        if (
            'foldline_proxy_requests_total{outcome="folded"} ' + f"{len(bodies) + 1}"
            not in stack.http.get("/metrics").text
        ):
            raise RuntimeError("some steps were forwarded unchanged")
        yield compared("Proxied step, 200,000 tokens ÷ straight to a mock", *times, most=4)
        yield asyncio.run(_hold_streams(proxied, psutil.Process(stack.api.processes[0].pid)))


async def _hold_streams(url: str, api: psutil.Process) -> Figure:
    """Open streams of separate conversations, and count those that still deliver once all are open."""
    opening, all_open, before = asyncio.Semaphore(CONNECTIONS), asyncio.Barrier(STREAMS), api.memory_info().rss

    async def stream(client: httpx.AsyncClient, number: int) -> str:
        body = {"model": "m", "stream": True, "messages": [{"role": "user", "content": f"Tell story {number}."}]}
        await opening.acquire()
        async with client.stream("POST", url, json=body) as response:
            lines = (line async for line in response.aiter_lines() if line)
            await anext(lines)
            opening.release()
            await all_open.wait()
            opened = time.time()
            while float((await anext(lines)).removeprefix("data: ")) < opened:
                pass
            return response.headers.get("X-Foldline-Bypass") or response.headers["X-Foldline-Outcome"]

    async with httpx.AsyncClient(limits=httpx.Limits(max_connections=None), timeout=60, trust_env=False) as client:
        outcomes = Counter(await asyncio.gather(*(stream(client, number) for number in range(STREAMS))))
    grown = (api.memory_info().rss - before) / 1e6
    detail = f"{grown:.0f} MB more memory; outcomes: {dict(outcomes)}"
    return Figure("Open streams in one API process", outcomes["fits"], detail, least=STREAMS)
