"""One request: sent, repeated where that is safe, and its answer read."""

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

CONNECT_SECONDS = 5
FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 60
PASSING_STATUSES = (408, 429, 502, 503, 504)

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_FAMILY = {404: NotFoundError, 409: ConflictError}


class Wire(ABC):
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    @abstractmethod
    def _pool(self) -> httpx.Client | httpx.AsyncClient: ...

    @abstractmethod
    async def _send(self, request: httpx.Request, sink: Sink | None) -> httpx.Response: ...

    @abstractmethod
    async def _pause(self, seconds: float) -> None: ...

    async def get(self, kind: type[T], path: str, params: Mapping[str, object] | None = None, wait: float = 0) -> T:
        return self.typed(kind, await self.call("GET", path, params, wait=wait))

    async def call(
        self,
        method: str,
        path: str,
        params: Mapping[str, object] | None = None,
        body: bytes | None = None,
        *,
        key: str | None = None,
        repeatable: bool = True,
        wait: float = 0,
        sink: Sink | None = None,
    ) -> Any:
        """The answer's JSON, or None if it has none or it went to `sink`.

        A request that is not `repeatable` is sent again only when it is certain that it was not carried out.
        """
        request = self._request(method, path, params or {}, body, key, wait)
        maybe_done = False
        for attempt in itertools.count():
            last, asked = attempt >= self.connection.retries, ""
            try:
                response = await self._send(request, sink)
            except httpx.RequestError as error:
                untouched = isinstance(error, _NEVER_SENT)
                if last or not (repeatable or untouched):
                    raise self._unreachable(error) from error
            else:
                untouched, asked = response.status_code == httpx.codes.TOO_MANY_REQUESTS, _retry_after(response)
                if last or response.status_code not in PASSING_STATUSES or not (repeatable or untouched):
                    break
            maybe_done |= not untouched
            pause = int(asked) if asked else FIRST_PAUSE_SECONDS * 2**attempt * random.uniform(0.5, 1)
            await self._pause(min(pause, LONGEST_PAUSE_SECONDS))
        if response.is_success and (sink or response.status_code == httpx.codes.NO_CONTENT):
            return None
        answer = self._read(response)
        # The attempt whose answer was lost is what removed it.
        if maybe_done and method == "DELETE" and answer.get("code") == "pin_not_found":
            return None
        if not response.is_success:
            raise _problem(response.status_code, answer)
        return answer

    def typed(self, kind: type[T], answer: object) -> T:
        try:
            return msgspec.convert(answer, kind)
        except msgspec.ValidationError as error:
            detail = f"{self.connection.url} did not answer as this client expects ({error}). Use matching releases."
            raise FoldlineError("bad_answer", detail) from None

    def _request(
        self, method: str, path: str, params: Mapping[str, object], body: bytes | None, key: str | None, wait: float
    ) -> httpx.Request:
        headers = {"Content-Type": "application/json"} if body else {}
        if key is not None:
            headers["Idempotency-Key"] = quote(key, errors="replace")
        seconds = self.connection.timeout
        try:
            return self._pool().build_request(
                method,
                path,
                params={name: _in_query(value) for name, value in params.items() if value is not None},
                content=body,
                headers=headers,
                timeout=httpx.Timeout(seconds + wait, connect=min(seconds, CONNECT_SECONDS)),
            )
        except (httpx.InvalidURL, UnicodeError) as error:
            raise FoldlineError("invalid_request", f"The arguments do not fit in a URL: {error}.") from error

    def _read(self, response: httpx.Response) -> dict[str, Any]:
        try:
            answer = msgspec.json.decode(response.content)
        except ValueError:
            answer = None
        if isinstance(answer, dict) and (response.is_success or {"code", "detail"} <= answer.keys()):
            return answer
        status = response.status_code
        detail = f"{self.connection.url} answered {status}, and not as Foldline does. Check FOLDLINE_URL."
        raise (UnavailableError if _passes(status) else FoldlineError)("bad_answer", detail, status)

    def _unreachable(self, error: httpx.RequestError) -> UnavailableError:
        cause = str(error).rstrip(".") or type(error).__name__
        if isinstance(error, _NEVER_SENT):
            remedy = "Start it with `foldline up`, or set FOLDLINE_URL."
            return UnavailableError("unreachable", f"Cannot reach Foldline at {self.connection.url}: {cause}. {remedy}")
        detail = (
            f"Foldline at {self.connection.url} gave no whole answer: {cause}. It may have carried out the request."
        )
        return UnavailableError("no_answer", detail)


class BlockingWire(Wire):
    """Its coroutines block where the other wire's wait, so they finish with no event loop."""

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


class AsyncWire(Wire):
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


def segment(name: str, value: str) -> str:
    """`value` as one step of a path. The server decodes a path before it routes, so a slash cannot be escaped."""
    if not value or "/" in value:
        raise FoldlineError("invalid_request", f"{name} {'holds a slash' if value else 'is empty'}. Give one like a-1.")
    # Unescaped, a value of dots would be resolved as a relative path.
    return quote(value, safe="", errors="surrogatepass").replace(".", "%2E")


def _in_query(value: object) -> Any:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return value.isoformat() if isinstance(value, date) else value


def _retry_after(response: httpx.Response) -> str:
    asked: str = response.headers.get("Retry-After", "")
    return asked if asked.isdecimal() else ""


def _passes(status: int) -> bool:
    return status in PASSING_STATUSES or status >= httpx.codes.INTERNAL_SERVER_ERROR


def _problem(status: int, document: dict[str, Any]) -> FoldlineError:
    extra = {name: value for name, value in document.items() if name not in ("code", "detail", "status", "title")}
    family = UnavailableError if _passes(status) else _FAMILY.get(status, FoldlineError)
    hint = " The key is read from FOLDLINE_API_KEY by default." if status == httpx.codes.UNAUTHORIZED else ""
    return family(document["code"], f"{document['detail']}{hint}", status, extra)
