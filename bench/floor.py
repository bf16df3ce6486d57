"""The least that a service on this stack can do: one primary-key SELECT, or as a model's mock, parsing the request."""

import asyncio
import os
import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from functools import cache

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from sqlalchemy import select
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine

from foldline_cli.stack.network import LOOPBACK, free_port, is_listening
from foldline_cli.stack.process import Process
from foldline_core.store.database import driver_url
from foldline_core.store.tables import sessions
from tests.stack import Part, Stack

EVENT_SECONDS = 0.5


@contextmanager
def running_floor(stack: Stack, port: int | None = None) -> Iterator[str]:
    """Run the floor on the stack's database, and yield its URL."""
    port = port or free_port()
    command = [sys.executable, "-m", "uvicorn", "bench.floor:create_app", "--factory", f"--port={port}"]
    log = stack.folder / "floor.log"
    part = Part(Process("floor", [*command, "--no-access-log"], log, stack.env, lambda: is_listening(port)))
    try:
        part.start()
        yield f"http://{LOOPBACK}:{port}"
    finally:
        part.kill()


def create_app() -> FastAPI:
    app, padding = FastAPI(), cache(bytes)
    open_ = async_sessionmaker(create_async_engine(driver_url(os.environ["FOLDLINE_DATABASE_URL"]), pool_size=16))

    @app.get("/{pk}")
    async def read(pk: int) -> dict[str, str | None]:
        async with open_() as database:
            return {"id": await database.scalar(select(sessions.c.id).where(sessions.c.pk == pk))}

    @app.get("/{pk}/{size}")
    async def read_bytes(pk: int, size: int) -> Response:
        await read(pk)
        return Response(padding(size))

    @app.post("/chat/completions")
    async def complete(request: Request) -> Response:
        return StreamingResponse(_events()) if (await request.json()).get("stream") else JSONResponse({"choices": []})

    return app


async def _events() -> AsyncIterator[str]:
    while True:
        yield f"data: {time.time()}\n\n"
        await asyncio.sleep(EVENT_SECONDS)
