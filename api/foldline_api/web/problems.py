"""Turning every error into an RFC 9457 problem document."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

import structlog
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from psycopg.errors import DeadlockDetected, DiskFull, QueryCanceled, SerializationFailure
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy.exc import InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from foldline_core.errors import FoldlineError

MEDIA_TYPE = "application/problem+json"
RETRY_SECONDS = 2
MAX_ERRORS_DESCRIBED = 3
MAX_FIELD_NAME_CHARS = 80
DATABASE_UNAVAILABLE = (OperationalError, InterfaceError, PoolTimeoutError)
_DATABASE_PROBLEMS: dict[Any, tuple[str, str]] = {
    DiskFull: ("database_full", "The disk of Postgres is full. Free some space, or delete sessions."),
    (DeadlockDetected, SerializationFailure): ("database_conflict", "Another request got in this one's way."),
    (QueryCanceled, PoolTimeoutError): ("database_unavailable", "Postgres is too busy to answer in time."),
}

log = structlog.get_logger("foldline.api")


class Problem(BaseModel):
    """An RFC 9457 problem document. Some errors add fields of their own, such as `min_budget`."""

    model_config = ConfigDict(extra="allow")

    title: str
    status: int
    code: str = Field(description="A stable name for the error, for programs to test.")
    detail: str = Field(description="What went wrong and how to fix it, for people to read.")


PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"description": description, "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}}
    for status, description in (("4XX", "The request cannot be served as it is."), (503, "Postgres does not answer."))
}


def problem(
    status: int, code: str, detail: str, headers: Mapping[str, str] | None = None, **extra: Any
) -> JSONResponse:
    body = {"title": HTTPStatus(status).phrase, "status": status, "code": code, "detail": detail, **extra}
    return JSONResponse(body, status, headers, MEDIA_TYPE)


def describe(errors: Sequence[Mapping[str, Any]]) -> str:
    """Describe pydantic's validation errors by field. The values are left out, since they may be long or private."""
    return "; ".join(f"{_field_name(error['loc'])}: {error['msg']}" for error in errors[:MAX_ERRORS_DESCRIBED]) + "."


def _field_name(location: Sequence[object]) -> str:
    if len(location) > 1 and location[0] in ("body", "query", "path", "header"):
        location = location[1:]
    return ".".join(str(step)[:MAX_FIELD_NAME_CHARS] for step in location) or "body"


def problem_for(error: Exception) -> JSONResponse:
    """Return the response for any exception. An unexpected one is logged and becomes a 500."""
    # FastAPI wraps an error that is raised while it reads a body in an HTTPException.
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
        case _ if isinstance(error, DATABASE_UNAVAILABLE):
            cause = getattr(error, "orig", error)
            log.warning("database unavailable", error=type(cause).__name__)
            found = (problem for kinds, problem in _DATABASE_PROBLEMS.items() if isinstance(cause, kinds))
            return _try_again(*next(found, ("database_unavailable", "Postgres does not answer.")))
    log.error("request failed", exc_info=error)
    detail = "This is a fault in Foldline. The API's log has the details, under this response's X-Request-ID."
    return problem(500, "internal_error", detail)


def shutting_down() -> JSONResponse:
    return _try_again("shutting_down", "This API process is stopping.")


def _try_again(code: str, cause: str) -> JSONResponse:
    detail = f"{cause} Try again; a POST with `start` or an Idempotency-Key is safe to repeat."
    return problem(503, code, detail, {"Retry-After": str(RETRY_SECONDS)})


def handle_errors(app: FastAPI) -> None:
    """Replace FastAPI's own handlers for its two kinds of error. The gate catches all other exceptions."""

    async def answer(_: Request, error: Exception) -> JSONResponse:
        return problem_for(error)

    for kind in (RequestValidationError, HTTPException):
        app.add_exception_handler(kind, answer)
