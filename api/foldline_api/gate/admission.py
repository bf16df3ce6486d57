"""Whether a request may go on to its route."""

import time
from contextlib import ExitStack
from urllib.parse import unquote

from starlette.types import Message, Receive, Scope

from foldline_api.gate.browsers import Headers, require_no_form
from foldline_api.gate.callers import Caller, Callers
from foldline_api.gate.rates import Rates
from foldline_api.gate.uploads import Uploads
from foldline_api.runtime.resources import Runtime
from foldline_core.errors import InvalidError, RefusedError
from foldline_core.store.keys import DEFAULT_TENANT

METRICS = "/metrics"
GUARDED = ("/v1", METRICS)
"""Paths that start so need a key. The others (probes, the reference, the inspector's files) hold no data."""


class Admission:
    def __init__(self, runtime: Runtime) -> None:
        self._callers = Callers(runtime)
        self._rates = Rates(runtime.settings.rate_limit)
        self._uploads = Uploads()

    async def admit(self, scope: Scope, headers: Headers, receive: Receive, held: ExitStack) -> Receive:
        """Raises, or puts the caller into the scope's state and gives the route its `receive`."""
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        if not path.startswith(GUARDED):
            return receive
        caller = scope["state"]["caller"] = await self._callers.identify(headers)
        if caller.key:
            self._rates.spend(caller.key, time.monotonic())
        _require_right(caller, scope["method"], path)
        if b"%" in scope["raw_path"]:
            _require_whole_id(scope["raw_path"])
        # The server has refused a Content-Length that is no number, or that comes with a Transfer-Encoding.
        declared = None if b"transfer-encoding" in headers else int(headers.get(b"content-length", 0))
        if declared == 0:
            return receive
        body = await self._uploads.read(receive, declared, caller.tenant, held)
        if body:
            require_no_form(headers)
        return _replaying(body, receive)


def _require_right(caller: Caller, method: str, path: str) -> None:
    if caller.read_only and method not in ("GET", "HEAD"):
        raise RefusedError(403, "key_read_only", f"Authorization: this key only reads. {method} needs one that writes.")
    if caller.tenant != DEFAULT_TENANT and path.startswith(METRICS):
        detail = f"Authorization: the metrics cover all tenants, so they need a key of the tenant {DEFAULT_TENANT!r}."
        raise RefusedError(403, "key_not_operator", detail)


def _require_whole_id(raw_path: bytes) -> None:
    """Routes match the decoded path, where `a%2Fturns` is session a's turns and all broken UTF-8 looks alike."""
    try:
        whole = "/" not in unquote(raw_path.partition(b"/v1/sessions/")[2].partition(b"/")[0], errors="strict")
    except UnicodeDecodeError:
        whole = False
    if not whole:
        raise InvalidError("invalid_request", "id: a session's id must be UTF-8 text with no slash.")


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
