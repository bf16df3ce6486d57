"""The route `/proxy/{upstream}/…`. Whatever goes wrong on Foldline's side, the request is forwarded as it came."""

import asyncio
from contextlib import ExitStack
from typing import Literal, NamedTuple
from urllib.parse import unquote

import structlog
from starlette.concurrency import run_in_threadpool
from starlette.routing import Route
from starlette.types import Message, Receive, Scope, Send

from foldline_api.gate.admission import PROXY_PREFIX, replaying
from foldline_api.gate.uploads import Uploads
from foldline_api.operations.following import Progress, follow
from foldline_api.operations.matching import Conversation
from foldline_api.operations.post import ON_LOOP_BYTES
from foldline_api.proxy.clients import OWN_PREFIX, Headers, conversation_of, is_side_request
from foldline_api.proxy.protocols import ModelRequest, Protocol, protocol_of
from foldline_api.proxy.relay import HeaderList, Relay
from foldline_api.runtime.metrics import Outcome, count_proxied
from foldline_api.runtime.resources import Runtime
from foldline_api.web.problems import DATABASE_UNAVAILABLE, problem_for
from foldline_core.errors import ConflictError, FoldlineError, InvalidError, NotFoundError, RefusedError
from foldline_core.limits import REQUEST_BYTES

SPLIT_ON_LOOP_BYTES = 2 * 2**20
"""A bigger body is split into its messages in a thread. That takes about 2 ms for each megabyte."""

log = structlog.get_logger("foldline.proxy")

# Steps that outlast their request go on, so that a long history is stored by the time of the next one.
_steps: set[asyncio.Task["Prepared"]] = set()


class Prepared(NamedTuple):
    outcome: Outcome
    body: bytes | None = None
    """The body to forward, if it is not the one that came."""
    tokens: int = 0
    full_tokens: int = 0


class _Proxy:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        runtime: Runtime = scope["state"]["runtime"]
        relay: Relay = scope["state"]["relay"]
        given, upstream = dict(scope["headers"]), scope["path_params"]["upstream"]
        url, path = _target(runtime, scope, upstream)
        tenant, budget = scope["state"]["caller"].tenant, runtime.settings.proxy_budget
        conversation = conversation_of(given, scope["query_string"], tenant, upstream, budget)
        progress, added = Progress(conversation), HeaderList()
        headers = [(name, value) for name, value in scope["headers"] if not name.startswith(OWN_PREFIX)]

        if protocol := protocol_of(scope["method"], path):
            prepared = Prepared("too_large")
            if int(given.get(b"content-length", 0)) <= REQUEST_BYTES:
                prepared = await _read_and_prepare(scope, receive, protocol, conversation, progress)
            count_proxied(prepared.outcome)
            added = _report(prepared)
            if prepared.body is not None:
                headers = [header for header in headers if header[0] not in (b"content-length", b"transfer-encoding")]
                headers.append((b"content-length", b"%d" % len(prepared.body)))
                receive = replaying(prepared.body, receive)
            del prepared  # A stream may stay open for minutes, and the body may be megabytes.
        if progress.session_id:
            scope["path_params"]["id"] = progress.session_id  # This puts it in the request's log line.
            added.append((b"x-foldline-session", progress.session_id.encode()))

        async def send_with_report(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *added]
            await send(message)

        try:
            await relay.forward(scope["method"], url, headers, receive, send_with_report)
        except RefusedError as error:
            await problem_for(error)(scope, receive, send_with_report)


ROUTE = Route(PROXY_PREFIX + "{upstream}{rest:path}", _Proxy(), include_in_schema=False)


def _target(runtime: Runtime, scope: Scope, upstream: str) -> tuple[str, str]:
    """Return the URL to forward to, and the decoded path after the upstream's name."""
    upstreams = runtime.settings.upstream_urls
    name, slash, rest = scope["raw_path"].decode("latin-1").partition(PROXY_PREFIX)[2].partition("/")
    if name != upstream or name not in upstreams:
        detail = f"There is no such upstream. Use one of {', '.join(upstreams)}, or add it to FOLDLINE_UPSTREAMS."
        raise NotFoundError("upstream_not_found", detail)
    path = unquote(slash + rest)
    if ".." in path.replace("\\", "/").split("/"):
        raise InvalidError(
            "invalid_request", "The path must not have `..`, which could lead out of the upstream's URL."
        )
    query = scope["query_string"].decode("latin-1")
    return upstreams[name] + slash + rest + (f"?{query}" if query else ""), path


async def _read_and_prepare(
    scope: Scope, receive: Receive, protocol: Protocol, conversation: Conversation, progress: Progress
) -> Prepared:
    """Return what to forward, within the time that the settings allow. The result always has a body."""
    runtime: Runtime = scope["state"]["runtime"]
    uploads: Uploads = scope["state"]["admission"].uploads
    headers = dict(scope["headers"])
    with ExitStack() as reserved:
        length = int(headers[b"content-length"]) if b"content-length" in headers else None
        body = await uploads.read(receive, length, conversation.tenant, reserved)
        if scope["state"]["caller"].is_unconfirmed:
            return Prepared("database", body)
        step = asyncio.create_task(_prepare(runtime, protocol, body, headers, conversation, progress))
        _steps.add(step)
        step.add_done_callback(_steps.discard)
        release = reserved.pop_all()
        step.add_done_callback(lambda _: release.close())
    await asyncio.wait([step], timeout=runtime.settings.proxy_wait_seconds)
    prepared = step.result() if step.done() else Prepared("timeout")
    return prepared._replace(body=prepared.body or body)


async def _prepare(
    runtime: Runtime, protocol: Protocol, body: bytes, headers: Headers, conversation: Conversation, progress: Progress
) -> Prepared:
    try:
        is_small = len(body) <= SPLIT_ON_LOOP_BYTES
        request = ModelRequest(protocol, body) if is_small else await run_in_threadpool(ModelRequest, protocol, body)
        if request.is_partial or is_side_request(headers, has_tools=request.has_tools):
            return Prepared("side")
        if request.unseen_bytes > ON_LOOP_BYTES:
            await run_in_threadpool(request.read)
        else:
            request.read()
        served = await follow(runtime, conversation, request, progress) if request.turns else None
        if served is None:
            return Prepared("side")
        loaded = served.loaded
        if loaded.is_whole_history:
            return Prepared("fits", None, loaded.full_tokens, loaded.full_tokens)
        return Prepared("folded", request.with_context(loaded), served.context.tokens, loaded.full_tokens)
    except Exception as error:
        outcome = _failure(error)
        cause = error.code if isinstance(error, FoldlineError) else type(error).__name__
        log.warning("request forwarded unchanged", outcome=outcome, cause=cause, exc_info=outcome == "fault")
        return Prepared(outcome)


def _failure(error: Exception) -> Literal["database", "no_room", "conflict", "unreadable", "fault"]:
    if isinstance(error, DATABASE_UNAVAILABLE):
        return "database"
    if isinstance(error, FoldlineError) and error.code == "budget_too_small":
        return "no_room"
    if isinstance(error, ConflictError):
        return "conflict"
    return "unreadable" if isinstance(error, FoldlineError | ValueError | RecursionError) else "fault"


def _report(prepared: Prepared) -> HeaderList:
    if prepared.outcome in ("fits", "folded"):
        sizes = {b"x-foldline-tokens": prepared.tokens, b"x-foldline-full-tokens": prepared.full_tokens}
        return [(b"x-foldline-outcome", prepared.outcome.encode()), *((name, b"%d" % n) for name, n in sizes.items())]
    if prepared.outcome == "side":
        return [(b"x-foldline-outcome", b"side")]
    return [(b"x-foldline-outcome", b"bypassed"), (b"x-foldline-bypass", prepared.outcome.encode())]
