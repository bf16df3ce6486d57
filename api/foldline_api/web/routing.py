"""The routers, dependencies and parameters that the routes share."""

from datetime import date, datetime, time
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request
from pydantic import AfterValidator

from foldline_api.runtime.resources import Runtime
from foldline_api.web.bodies import BoundedRoute
from foldline_api.web.problems import PROBLEMS
from foldline_core.errors import InvalidError
from foldline_core.limits import ID_CHARS, SEQ
from foldline_core.search.tools import MAX_HITS
from foldline_core.store.sessions import Address

MAX_QUERY_CHARS = 8_000
# A session id is one segment of a URL, so it has no slash and no control character.
ID_PATTERN = r"^[^\x00-\x1f\x7f/]+$"
# Postgres cannot store NUL in text.
TEXT_PATTERN = r"^[^\x00]*$"


def v1_router(tag: str, prefix: str = "") -> APIRouter:
    """Make a router under /v1 that limits its JSON bodies and documents the error responses."""
    return APIRouter(prefix=f"/v1{prefix}", tags=[tag], route_class=BoundedRoute, responses=PROBLEMS)


def session_router(tag: str) -> APIRouter:
    return v1_router(tag, "/sessions/{id}")


# These dependencies are async because FastAPI would run each plain function in a thread.
async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.state.runtime
    return runtime


def _tenant_of(request: Request) -> str:
    """Return the caller's tenant, which the gate has stored in the request's state."""
    tenant: str = request.scope["state"]["caller"].tenant
    return tenant


async def _tenant(request: Request) -> str:
    return _tenant_of(request)


async def _address(
    request: Request,
    id: Annotated[
        str,
        Path(
            max_length=ID_CHARS,
            pattern=ID_PATTERN,
            description="The session's id, which you choose.",
            openapi_examples={"trip": {"summary": "A session named trip", "value": "trip"}},
        ),
    ],
) -> Address:
    return Address(_tenant_of(request), id)


RuntimeDep = Annotated[Runtime, Depends(_runtime)]
TenantDep = Annotated[str, Depends(_tenant)]
AddressDep = Annotated[Address, Depends(_address)]
Seq = Annotated[int, Path(ge=1, le=SEQ, description="The turn's number.")]
FromSeq = Annotated[int, Query(alias="from", ge=1, le=SEQ, description="The number of the first turn.")]
ToSeq = Annotated[int, Query(alias="to", ge=0, le=SEQ, description="The number of the last turn, inclusive.")]
User = Annotated[
    str,
    Query(min_length=1, max_length=ID_CHARS, pattern=TEXT_PATTERN, description="The `user` in the sessions' policy."),
]
UserInPath = Annotated[
    str,
    Path(min_length=1, max_length=ID_CHARS, pattern=TEXT_PATTERN, description="The `user` in the sessions' policy."),
]


def _require_words(q: str) -> str:
    if not q.strip():
        raise ValueError("give some words to search for")
    return q


SearchQuery = Annotated[
    str,
    Query(max_length=MAX_QUERY_CHARS, description="Keywords, an identifier or a question."),
    AfterValidator(_require_words),
]
Limit = Annotated[int, Query(ge=1, le=MAX_HITS, description="The most hits to return.")]


def parse_time(parameter: str, value: str | None, default_time: time) -> datetime | None:
    """Parse an ISO 8601 date or time. A date with no time gets `default_time`."""
    if not value:
        return None
    try:
        if len(value) <= len("2025-03-01"):
            return datetime.combine(date.fromisoformat(value), default_time)
        return datetime.fromisoformat(value.upper())
    except ValueError:
        detail = f"{parameter}: write a day as 2025-03-01, or a time as 2025-03-01T09:30:00Z. In a URL, + is %2B."
        raise InvalidError("invalid_request", detail) from None
