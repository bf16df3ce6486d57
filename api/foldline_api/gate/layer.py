"""The API's only ASGI middleware. It runs on every request, so keep it cheap."""

import asyncio
import random
import re
import time
from contextlib import ExitStack

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bind_contextvars

from foldline_api.gate.admission import METRICS_PATH
from foldline_api.runtime.metrics import observe_request
from foldline_api.web.problems import problem_for, shutting_down
from foldline_core.limits import ID_CHARS
from foldline_core.runtime.logs import log_request

_REQUEST_ID = re.compile(rb"[\w.:=-]{1,128}")
_POLLED_ROUTES = ("/healthz", "/readyz", METRICS_PATH)


class Gate:
    """Admits each request, gives it an id, turns its exceptions into problem documents, and logs it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = time.perf_counter()
        headers = dict(scope["headers"])
        status = 0  # It stays 0 until the response has started.
        request_id = headers.get(b"x-request-id", b"")
        if not _REQUEST_ID.fullmatch(request_id):
            request_id = b"%016x" % random.getrandbits(64)
        bind_contextvars(request=request_id.decode())

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                given = message.get("headers", ())
                # An answer that the proxy relays keeps its provider's id.
                if all(name != b"x-request-id" for name, _ in given):
                    message["headers"] = [*given, (b"x-request-id", request_id)]
            await send(message)

        try:
            with ExitStack() as cleanup:
                replay = await scope["state"]["admission"].admit(scope, headers, receive, cleanup)
                await self._app(scope, replay, send_with_id)
        except asyncio.CancelledError:
            # Uvicorn cancels requests that outlast its graceful shutdown. Send a retryable 503 instead of its 500.
            if status:
                raise
            await shutting_down()(scope, receive, send_with_id)
        except Exception as error:
            if status:
                raise
            await problem_for(error)(scope, receive, send_with_id)
        finally:
            _report(scope, request_id.decode(), status, time.perf_counter() - started)
        return None


def _report(scope: Scope, request_id: str, status: int, seconds: float) -> None:
    """Measure and log a request by its route's template, since its path and query may hold private text."""
    route = getattr(scope.get("route"), "path", "none")
    observe_request(scope["method"], route, status, seconds)
    if status == 200 and route in _POLLED_ROUTES:
        return
    caller = scope["state"].get("caller")
    log_request(
        request=request_id,
        method=scope["method"],
        route=route,
        status=status,
        ms=round(seconds * 1000, 2),
        tenant=caller and caller.tenant,
        key=caller and caller.key,
        session_id=scope.get("path_params", {}).get("id", "")[:ID_CHARS] or None,
        client=(scope.get("client") or (None,))[0],
    )
