"""Liveness and readiness probes, and Prometheus metrics."""

from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from foldline_api.runtime.metrics import exposition
from foldline_api.web.problems import PROBLEMS
from foldline_api.web.routing import RuntimeDep
from foldline_core.store.metrics import workload

router = APIRouter(tags=["health"], responses=PROBLEMS)


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/healthz", summary="Check liveness")
async def healthz() -> Health:
    """Answer 200 as long as the API process is running. No key is needed."""
    return Health()


@router.get("/readyz", summary="Check readiness")
async def readyz(runtime: RuntimeDep) -> Health:
    """Answer 200 if Postgres is reachable and has room on its disk, and 503 if not. No key is needed.

    Requests depend on nothing else.
    """
    await runtime.query(runtime.disk.check)
    return Health()


@router.get("/metrics", response_class=PlainTextResponse, summary="Get metrics")
def metrics(runtime: RuntimeDep) -> Response:
    """Return metrics in Prometheus's text format. They cover all tenants, so use a key of the tenant `default`."""
    with runtime.snapshot() as connection:
        stored = workload(connection)
    return Response(exposition(stored), media_type=CONTENT_TYPE_PLAIN_0_0_4)
