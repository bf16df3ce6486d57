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
from starlette.requests import ClientDisconnect

from foldline_core.errors import FoldlineError

MEDIA_TYPE = "application/problem+json"
RETRY_SECONDS = 2
FAULTS_NAMED = 3
UNAVAILABLE = (OperationalError, InterfaceError, PoolTimeoutError)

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


def problem_for(error: Exception) -> JSONResponse:
    # FastAPI wraps whatever is raised while it reads a body.
    if isinstance(error, HTTPException) and isinstance(error.__cause__, FoldlineError):
        error = error.__cause__
    match error:
        case FoldlineError():
            return problem(error.status, error.code, error.detail, error.headers, **error.extra)
        case RequestValidationError():
            return problem(422, "invalid_request", describe(error.errors()))
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            return problem(error.status_code, code, f"{error.detail}. The routes are listed at /docs.", error.headers)
        case ClientDisconnect():
            return problem(400, "body_incomplete", "body: the connection closed before its end. Send it again.")
        case _ if isinstance(error, UNAVAILABLE):
            log.warning("database unavailable", error=type(getattr(error, "orig", error)).__name__)
            return _try_again("database_unavailable", "Postgres does not answer.")
    log.error("request failed", exc_info=error)
    detail = "This is a fault in Foldline. The API's log has the details, under this response's X-Request-ID."
    return problem(500, "internal_error", detail)


def shutting_down() -> JSONResponse:
    return _try_again("shutting_down", "This API process is stopping.")


def _try_again(code: str, cause: str) -> JSONResponse:
    detail = f"{cause} Try again; a POST with `start` or an Idempotency-Key is safe to repeat."
    return problem(503, code, detail, {"Retry-After": str(RETRY_SECONDS)})


def handle_errors(app: FastAPI) -> None:
    """FastAPI would answer these two in its own way. All others reach the gate."""

    async def answer(_: Request, error: Exception) -> JSONResponse:
        return problem_for(error)

    for kind in (RequestValidationError, HTTPException):
        app.add_exception_handler(kind, answer)
