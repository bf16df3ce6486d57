"""Sending one HTTP request: retries with backoff, decoding the response, and turning failures into exceptions."""

import asyncio
import itertools
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from datetime import date
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import msgspec

from foldline._connection import Connection
from foldline._errors import ConflictError, FoldlineError, NotFoundError, UnavailableError

T = TypeVar("T")
Sink = Callable[[bytes], object]

# These are set by hand. With the default of four retries, the backoff adds up to at most 3.75 seconds, so an agent
# rides out a brief outage but does not hang on a server that is down.
CONNECT_SECONDS = 5
FIRST_BACKOFF_SECONDS = 0.25
MAX_BACKOFF_SECONDS = 60
RETRY_STATUSES = (408, 429, 502, 503, 504)

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_ALREADY_DELETED = ("pin_not_found", "item_not_found", "branch_not_found")
_ERROR_BY_STATUS = {404: NotFoundError, 409: ConflictError}


class Transport(ABC):
    """The request logic that both clients share. A subclass supplies blocking or asyncio I/O."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    @abstractmethod
    def _pool(self) -> httpx.Client | httpx.AsyncClient: ...

    @abstractmethod
    async def _send(self, request: httpx.Request, sink: Sink | None) -> httpx.Response: ...

    @abstractmethod
    async def _pause(self, seconds: float) -> None: ...

    async def get(self, kind: type[T], path: str, params: Mapping[str, object] | None = None, wait: float = 0) -> T:
        """GET `path` and return the response as a `kind`."""
        return self.convert(kind, await self.call("GET", path, params, wait=wait))

    async def call(
        self,
        method: str,
        path: str,
        params: Mapping[str, object] | None = None,
        body: bytes | None = None,
        *,
        idempotency_key: str | None = None,
        repeatable: bool = True,
        wait: float = 0,
        sink: Sink | None = None,
    ) -> Any:
        """Send a request, with retries, and return the response's JSON, or None if it has no body.

        A request that is not `repeatable` is retried only when it is certain that the server did not act on it. `wait`
        is added to the timeout, for long polling. With a `sink`, a successful body is streamed to that function and
        None is returned.
        """
        request = self._build_request(method, path, params or {}, body, idempotency_key=idempotency_key, wait=wait)
        earlier_attempt_may_have_run = False
        for attempt in itertools.count():
            is_last_attempt = attempt >= self.connection.retries
            try:
                response = await self._send(request, sink)
            except httpx.RequestError as error:
                had_no_effect = isinstance(error, _NEVER_SENT)
                if is_last_attempt or not (repeatable or had_no_effect):
                    raise self._network_error(error) from error
                retry_after = None
            else:
                had_no_effect = response.status_code == httpx.codes.TOO_MANY_REQUESTS
                if is_last_attempt or response.status_code not in RETRY_STATUSES or not (repeatable or had_no_effect):
                    break
                retry_after = _retry_after(response)
            earlier_attempt_may_have_run |= not had_no_effect
            await self._pause(_backoff_seconds(attempt, retry_after))
        if response.is_success and (sink or response.status_code == httpx.codes.NO_CONTENT):
            return None
        answer = self._decode(response)
        # If a retry finds the thing gone, the earlier attempt deleted it and only its response was lost.
        if earlier_attempt_may_have_run and method == "DELETE" and answer.get("code") in _ALREADY_DELETED:
            return None
        if not response.is_success:
            raise _error_from_problem(response.status_code, answer)
        return answer

    def convert(self, kind: type[T], answer: object) -> T:
        """Convert decoded JSON to a `kind`. Raises FoldlineError if it has another shape."""
        try:
            return msgspec.convert(answer, kind)
        except msgspec.ValidationError as error:
            detail = f"{self.connection.url} did not answer as this client expects ({error}). Use matching releases."
            raise FoldlineError("bad_answer", detail) from None

    def _build_request(
        self,
        method: str,
        path: str,
        params: Mapping[str, object],
        body: bytes | None,
        *,
        idempotency_key: str | None,
        wait: float,
    ) -> httpx.Request:
        headers = {"Content-Type": "application/json"} if body else {}
        if idempotency_key is not None:
            headers["Idempotency-Key"] = quote(idempotency_key, errors="replace")
        seconds = self.connection.timeout
        try:
            return self._pool().build_request(
                method,
                path,
                params={name: _query_value(value) for name, value in params.items() if value is not None},
                content=body,
                headers=headers,
                timeout=httpx.Timeout(seconds + wait, connect=min(seconds, CONNECT_SECONDS)),
            )
        except (httpx.InvalidURL, UnicodeError) as error:
            raise FoldlineError("invalid_request", f"The arguments do not fit in a URL: {error}.") from error

    def _decode(self, response: httpx.Response) -> dict[str, Any]:
        """Return the body of a success or a problem document. Raises for anything else, such as a proxy's page."""
        try:
            answer = msgspec.json.decode(response.content)
        except ValueError:
            answer = None
        if isinstance(answer, dict) and (response.is_success or {"code", "detail"} <= answer.keys()):
            return answer
        status = response.status_code
        detail = f"{self.connection.url} answered {status}, but not with a Foldline response. Check FOLDLINE_URL."
        error_class = UnavailableError if _is_temporary(status) else FoldlineError
        raise error_class("bad_answer", detail, status)

    def _network_error(self, error: httpx.RequestError) -> UnavailableError:
        cause = str(error).rstrip(".") or type(error).__name__
        if isinstance(error, _NEVER_SENT):
            remedy = "Start it with `foldline up`, or set FOLDLINE_URL."
            return UnavailableError("unreachable", f"Cannot reach Foldline at {self.connection.url}: {cause}. {remedy}")
        detail = f"Foldline at {self.connection.url} sent no complete response: {cause}."
        detail += " It may have carried out the request."
        return UnavailableError("no_answer", detail)


class BlockingTransport(Transport):
    """A transport whose coroutines block instead of suspending, so that they can run without an event loop."""

    def _pool(self) -> httpx.Client:
        return self.connection.blocking_pool()

    async def _send(self, request: httpx.Request, sink: Sink | None) -> httpx.Response:
        response = self._pool().send(request, stream=True)
        try:
            if sink and response.is_success:
                for chunk in response.iter_bytes():
                    sink(chunk)
            else:
                response.read()
        finally:
            response.close()
        return response

    async def _pause(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251


class AsyncTransport(Transport):
    """A transport that does its I/O in the running event loop."""

    def _pool(self) -> httpx.AsyncClient:
        return self.connection.async_pool()

    async def _send(self, request: httpx.Request, sink: Sink | None) -> httpx.Response:
        response = await self._pool().send(request, stream=True)
        try:
            if sink and response.is_success:
                async for chunk in response.aiter_bytes():
                    sink(chunk)
            else:
                await response.aread()
        finally:
            await response.aclose()
        return response

    async def _pause(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


def path_segment(name: str, value: str, *, slashes: bool = False) -> str:
    """Return `value` escaped as one segment of a URL path. `name` is what an error message calls the value."""
    if not value:
        raise FoldlineError("invalid_request", f"{name} is empty. Give one like a-1.")
    # The server decodes the path before it routes the request, so only some routes can take an escaped slash.
    if "/" in value and not slashes:
        raise FoldlineError("invalid_request", f"{name} contains a slash. Give one like a-1.")
    # Dots are escaped so that "." and ".." are not resolved as relative paths.
    return quote(value, safe="", errors="surrogatepass").replace(".", "%2E")


def _query_value(value: object) -> Any:
    """Return a value that httpx can put in a query string: text with no lone surrogates, and dates in ISO 8601."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return value.isoformat() if isinstance(value, date) else value


def _retry_after(response: httpx.Response) -> int | None:
    """Return the seconds in the Retry-After header, or None if it is missing or holds a date."""
    header = response.headers.get("Retry-After", "")
    return int(header) if header.isdecimal() else None


def _backoff_seconds(attempt: int, retry_after: int | None) -> float:
    """Return how long to wait before a retry: what the server asked for, or else an exponential backoff with jitter."""
    if retry_after is not None:
        return min(retry_after, MAX_BACKOFF_SECONDS)
    return min(FIRST_BACKOFF_SECONDS * 2.0**attempt * random.uniform(0.5, 1), MAX_BACKOFF_SECONDS)


def _is_temporary(status: int) -> bool:
    return status in RETRY_STATUSES or status >= httpx.codes.INTERNAL_SERVER_ERROR


def _error_from_problem(status: int, document: dict[str, Any]) -> FoldlineError:
    """Return the exception for one of the server's problem documents."""
    extra = {name: value for name, value in document.items() if name not in ("code", "detail", "status", "title")}
    error_class = UnavailableError if _is_temporary(status) else _ERROR_BY_STATUS.get(status, FoldlineError)
    hint = " The key is read from FOLDLINE_API_KEY by default." if status == httpx.codes.UNAUTHORIZED else ""
    return error_class(document["code"], f"{document['detail']}{hint}", status, extra)
