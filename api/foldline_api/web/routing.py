"""What the routes share: their routers, and the parameters that name the caller and the session."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request

from foldline_api.runtime.resources import Runtime
from foldline_api.web.bodies import BoundedRoute
from foldline_api.web.problems import PROBLEMS
from foldline_core.limits import ID_CHARS, SEQ
from foldline_core.store.sessions import Address

ID_PATTERN = r"^[^\x00-\x1f\x7f/]+$"
TEXT_PATTERN = r"^[^\x00]*$"


def v1_router(tag: str, prefix: str = "") -> APIRouter:
    return APIRouter(prefix=f"/v1{prefix}", tags=[tag], route_class=BoundedRoute, responses=PROBLEMS)


def session_router(tag: str) -> APIRouter:
    return v1_router(tag, "/sessions/{id}")


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.state.runtime
    return runtime


def tenant_of(request: Request) -> str:
    """The caller's tenant, as the gate found it."""
    tenant: str = request.scope["state"]["caller"].tenant
    return tenant


async def _tenant(request: Request) -> str:
    return tenant_of(request)


async def _address(request: Request, id: Annotated[str, Path(max_length=ID_CHARS, pattern=ID_PATTERN)]) -> Address:
    return Address(tenant_of(request), id)


RuntimeDep = Annotated[Runtime, Depends(_runtime)]
TenantDep = Annotated[str, Depends(_tenant)]
AddressDep = Annotated[Address, Depends(_address)]
FromSeq = Annotated[int, Query(alias="from", ge=1, le=SEQ, description="The first turn.")]
ToSeq = Annotated[int, Query(alias="to", ge=0, le=SEQ, description="The last turn.")]
User = Annotated[str, Query(min_length=1, max_length=ID_CHARS, pattern=TEXT_PATTERN)]
