"""Probes for an orchestrator, and metrics."""

from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from foldline_api.runtime.metrics import exposition
from foldline_api.web.problems import PROBLEMS
from foldline_api.web.routing import RuntimeDep
from foldline_core.store.database import ping
from foldline_core.store.metrics import workload

router = APIRouter(tags=["health"], responses=PROBLEMS)


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def healthz() -> Health:
    """The process lives."""
    return Health()


@router.get("/readyz")
async def readyz(runtime: RuntimeDep) -> Health:
    """Postgres answers. Requests need nothing else."""
    await runtime.query(ping)
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(runtime: RuntimeDep) -> Response:
    """For Prometheus. They cover all tenants, so the key must be one of the tenant `default`."""
    with runtime.snapshot() as connection:
        stored = workload(connection)
    return Response(exposition(stored), media_type=CONTENT_TYPE_PLAIN_0_0_4)
