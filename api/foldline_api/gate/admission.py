"""Deciding whether a request may go on to its route."""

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

METRICS_PATH = "/metrics"
GUARDED_PREFIXES = ("/v1", METRICS_PATH)
"""Paths with these prefixes need a key. The others (probes, API docs, the inspector's files) hold no user data."""
PROXY_PREFIX = "/proxy/"
"""The proxy needs a key too, in a header of its own, since `Authorization` is the upstream's."""


class Admission:
    def __init__(self, runtime: Runtime) -> None:
        self.callers = Callers(runtime)
        self._proxy_patience = runtime.settings.proxy_wait_seconds
        self._rates = Rates(runtime.settings.rate_limit)
        self.uploads = Uploads()

    async def admit(self, scope: Scope, headers: Headers, receive: Receive, cleanup: ExitStack) -> Receive:
        """Authenticate the request, apply its limits and read its body. Raises a FoldlineError to refuse it.

        Stores the caller in the scope's state, and returns a `receive` that replays the body to the route. The body
        counts against the upload limits until `cleanup` closes.
        """
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        if is_proxied := path.startswith(PROXY_PREFIX):
            caller = await self.callers.identify(headers, "X-Foldline-Key", self._proxy_patience)
        elif path.startswith(GUARDED_PREFIXES):
            caller = await self.callers.identify(headers)
        else:
            return receive
        scope["state"]["caller"] = caller
        if caller.key:
            self._rates.spend(caller.key, time.monotonic())
        _require_permission(caller, scope["method"], path)
        if is_proxied:
            return receive  # The proxy reads only the bodies that hold a history, and streams all others.
        if b"%" in scope["raw_path"]:
            _require_valid_id(scope["raw_path"])
        # Uvicorn has already refused a Content-Length that is not a number, or that comes with a Transfer-Encoding.
        content_length = None if b"transfer-encoding" in headers else int(headers.get(b"content-length", 0))
        if content_length == 0:
            return receive
        body = await self.uploads.read(receive, content_length, caller.tenant, cleanup)
        if body:
            require_no_form(headers)
        return replaying(body, receive)


def _require_permission(caller: Caller, method: str, path: str) -> None:
    if caller.read_only and method not in ("GET", "HEAD"):
        raise RefusedError(403, "key_read_only", f"This key only reads. {method} needs one that writes.")
    if caller.tenant != DEFAULT_TENANT and path.startswith(METRICS_PATH):
        detail = f"Authorization: the metrics cover all tenants, so they need a key of the tenant {DEFAULT_TENANT!r}."
        raise RefusedError(403, "key_not_operator", detail)


def _require_valid_id(raw_path: bytes) -> None:
    """Refuse a session id that decodes to a slash or to invalid UTF-8.

    Routes match the decoded path. There the id `a%2Fturns` would address the turns of session `a`, and different
    invalid bytes would become the same id.
    """
    try:
        is_valid = "/" not in unquote(raw_path.partition(b"/v1/sessions/")[2].partition(b"/")[0], errors="strict")
    except UnicodeDecodeError:
        is_valid = False
    if not is_valid:
        raise InvalidError("invalid_request", "id: a session's id must be UTF-8 text with no slash.")


def replaying(body: bytes, receive: Receive) -> Receive:
    """Return an ASGI `receive` that first gives the body that was already read."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
