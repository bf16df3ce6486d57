"""The least that a service on this stack can do: one primary-key SELECT through an async SQLAlchemy session."""

import os

from fastapi import FastAPI
from sqlalchemy import select
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine

from foldline_core.store.database import driver_url
from foldline_core.store.tables import sessions

app = FastAPI()
_open = async_sessionmaker(create_async_engine(driver_url(os.environ["FOLDLINE_DATABASE_URL"]), pool_size=16))


@app.get("/{pk}")
async def read(pk: int) -> dict[str, str | None]:
    async with _open() as database:
        return {"id": await database.scalar(select(sessions.c.id).where(sessions.c.pk == pk))}
