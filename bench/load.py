"""A load generator. It speaks bare HTTP, since a full client would take more CPU than the server that it measures."""

import asyncio
import json
import re
import statistics
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, NamedTuple

import httpx

from bench.rig import Figure

CONNECTIONS = 16

_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)


class Call(NamedTuple):
    url: str
    wire: bytes


def call(url: str, body: Any = None) -> Call:
    """Build a GET request, or a POST if there is a body."""
    address, sent = httpx.URL(url), b"" if body is None else json.dumps(body).encode()
    head = b"%s %s HTTP/1.1\r\nHost: %s\r\n" % (b"POST" if sent else b"GET", address.raw_path, address.netloc)
    if sent:
        head += b"Content-Type: application/json\r\nContent-Length: %d\r\n" % len(sent)
    return Call(url, head + b"\r\n" + sent)


@asynccontextmanager
async def connection(url: str) -> AsyncIterator[Callable[[Call], Any]]:
    address = httpx.URL(url)
    reader, writer = await asyncio.open_connection(address.host, address.port)

    async def send(request: Call) -> None:
        writer.write(request.wire)
        head = await reader.readuntil(b"\r\n\r\n")
        length = _LENGTH.search(head)
        body = await reader.readexactly(int(length[1]) if length else 0)
        if not head.startswith(b"HTTP/1.1 2"):
            raise RuntimeError(f"{request.url}: {head[9:12].decode()} {body[:300]!r}")

    try:
        yield send
    finally:
        writer.close()


async def rate(calls: Sequence[Call], seconds: float) -> float:
    """Requests a second over 16 connections, which share out `calls` and repeat them."""
    done, started = 0, time.perf_counter()

    async def repeat(own: Sequence[Call]) -> None:
        nonlocal done
        async with connection(own[0].url) as send:
            while time.perf_counter() - started < seconds:
                await send(own[done % len(own)])
                done += 1

    await asyncio.gather(*(repeat(calls[i::CONNECTIONS] or calls) for i in range(CONNECTIONS)))
    return done / (time.perf_counter() - started)


async def latencies(
    *scripts: Sequence[Sequence[Call]], pause: float = 0, whole_steps: bool = False
) -> list[list[float]]:
    """Time the scripts, alternating between them step by step. Unless `whole_steps`, only the last call is timed."""
    timed: list[list[float]] = [[] for _ in scripts]
    async with AsyncExitStack() as stack:
        senders = [await stack.enter_async_context(connection(script[0][0].url)) for script in scripts]
        for steps in zip(*scripts, strict=True):
            for send, (*before, last), times in zip(senders, steps, timed, strict=True):
                started = time.perf_counter()
                for request in before:
                    await send(request)
                started = started if whole_steps else time.perf_counter()
                await send(last)
                times.append((time.perf_counter() - started) * 1000)
                await asyncio.sleep(pause)
    return timed


def compared(name: str, base: Sequence[float], ours: Sequence[float], most: float) -> Figure:
    ratio = statistics.median(ours) / statistics.median(base)
    return Figure(name, ratio, f"{spread(ours)} against {spread(base)}", most=most)


def spread(milliseconds: Sequence[float]) -> str:
    return f"{statistics.median(milliseconds):.2f} ms (p99 {statistics.quantiles(milliseconds, n=100)[-1]:.1f})"
