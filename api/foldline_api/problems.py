"""Every error as an RFC 9457 problem document."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

import structlog
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict
from sqlalchemy.exc import InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from starlette.exceptions import HTTPException

from foldline_core.errors import FoldlineError

MEDIA_TYPE = "application/problem+json"
RETRY_SECONDS = 2
FAULTS_NAMED = 3

log = structlog.get_logger("foldline.api")


class Problem(BaseModel):
    model_config = ConfigDict(extra="allow")

    title: str
    status: int
    code: str
    detail: str


PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"description": description, "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}}
    for status, description in (("4XX", "The request cannot be served as it is."), (503, "Postgres does not answer."))
}


def problem(
    status: int, code: str, detail: str, headers: Mapping[str, str] | None = None, **extra: Any
) -> JSONResponse:
    body = {"title": HTTPStatus(status).phrase, "status": status, "code": code, "detail": detail, **extra}
    return JSONResponse(body, status, headers, MEDIA_TYPE)


def describe(faults: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic's faults, each by its field and without the value, which may be long or private."""

    def field(path: Sequence[object]) -> str:
        return ".".join(
            str(step)[:80] for step in path[len(path) > 1 and path[0] in ("body", "query", "path", "header") :]
        )

    return "; ".join(f"{field(fault['loc']) or 'body'}: {fault['msg']}" for fault in faults[:FAULTS_NAMED]) + "."


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(FoldlineError)
    async def _known(_: Request, error: FoldlineError) -> JSONResponse:
        return problem(error.status, error.code, error.detail, **error.extra)

    @app.exception_handler(RequestValidationError)
    async def _invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        return problem(422, "invalid_request", describe(error.errors()))

    @app.exception_handler(HTTPException)
    async def _routing(request: Request, error: HTTPException) -> JSONResponse:
        # FastAPI wraps whatever is raised while it reads a body.
        if isinstance(error.__cause__, FoldlineError):
            return await _known(request, error.__cause__)
        code = HTTPStatus(error.status_code).name.lower()
        return problem(error.status_code, code, f"{error.detail}. The routes are listed at /docs.", error.headers)

    async def _unavailable(_: Request, error: Exception) -> JSONResponse:
        log.warning("database unavailable", error=type(getattr(error, "orig", error)).__name__)
        detail = "Postgres does not answer. Try again; a POST with `start` or an Idempotency-Key is safe to repeat."
        return problem(503, "database_unavailable", detail, {"Retry-After": str(RETRY_SECONDS)})

    for kind in (OperationalError, InterfaceError, PoolTimeoutError):
        app.add_exception_handler(kind, _unavailable)

    @app.exception_handler(Exception)
    async def _unforeseen(_: Request, error: Exception) -> JSONResponse:
        return problem(500, "internal_error", "This is a fault in Foldline; the API's log has the details.")
