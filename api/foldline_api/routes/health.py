"""Probes for an orchestrator."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from foldline_api.problems import PROBLEMS
from foldline_api.routing import Running
from foldline_core.store.database import ping

router = APIRouter(tags=["health"], responses=PROBLEMS)


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def healthz() -> Health:
    """The process lives."""
    return Health()


@router.get("/readyz")
async def readyz(runtime: Running) -> Health:
    """Postgres answers. Requests need nothing else."""
    await runtime.quickly(ping)
    return Health()
