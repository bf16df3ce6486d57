"""The one ASGI layer around the routes. It is on the path of every request, so it does little."""

import asyncio
import random
import re
import time
from contextlib import ExitStack

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bind_contextvars

from foldline_api.gate.admission import METRICS
from foldline_api.runtime.metrics import observe_request
from foldline_api.web.problems import problem_for, shutting_down
from foldline_core.limits import ID_CHARS
from foldline_core.runtime.logs import log_request

_REQUEST_ID = re.compile(rb"[\w.:=-]{1,128}")
_POLLED = ("/healthz", "/readyz", METRICS)


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, headers, status = time.perf_counter(), dict(scope["headers"]), 0
        request_id = headers.get(b"x-request-id", b"")
        if not _REQUEST_ID.fullmatch(request_id):
            request_id = b"%016x" % random.getrandbits(64)
        bind_contextvars(request=request_id.decode())

        async def answer(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id)]
            await send(message)

        try:
            with ExitStack() as held:
                await self._app(scope, await scope["state"]["admission"].admit(scope, headers, receive, held), answer)
        except asyncio.CancelledError:
            # The server cancels only what outlasts its time to drain, and would answer it with a bare 500.
            if status:
                raise
            await shutting_down()(scope, receive, answer)
        except Exception as error:
            if status:
                raise
            await problem_for(error)(scope, receive, answer)
        finally:
            _record(scope, request_id.decode(), status, time.perf_counter() - began)
        return None


def _record(scope: Scope, request_id: str, status: int, seconds: float) -> None:
    """By the route's template: a path or a query is the caller's text."""
    route = getattr(scope.get("route"), "path", "none")
    observe_request(scope["method"], route, status, seconds)
    if status == 200 and route in _POLLED:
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
