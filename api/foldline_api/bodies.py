"""Request bodies: bounded in size and depth, and parsed in one way for every route."""

import re
from collections.abc import Callable, Coroutine
from typing import Any

import msgspec
from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool

from foldline_core.errors import InvalidError, TooLargeError
from foldline_core.limits import NESTING, REQUEST_BYTES

ON_LOOP_BYTES = 16_384
"""Work on a bigger body goes to a thread, so that it holds up no other request."""

_ESCAPE = re.compile(rb"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)


def parse(body: bytes) -> Any:
    try:
        try:
            value = msgspec.json.decode(body)
        except msgspec.DecodeError:
            # Half an emoji, as clients that cut UTF-16 text send it, becomes U+FFFD.
            value = msgspec.json.decode(_ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], body))
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InvalidError("invalid_json", f"body: it is not JSON in UTF-8 ({error}).") from None
    except RecursionError:
        raise _too_deep() from None
    if body.count(b"[") + body.count(b"{") > NESTING:
        _check_depth(value)
    return value


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(NESTING):
        items = (item for outer in level for item in (outer.values() if isinstance(outer, dict) else outer))
        level = [item for item in items if isinstance(item, dict | list)] if isinstance(value, dict | list) else []
        if not level:
            return
    raise _too_deep()


def _too_deep() -> InvalidError:
    return InvalidError("too_deep", f"body: it nests more than {NESTING} levels deep. Send deep data as a string.")


def _too_large() -> TooLargeError:
    return TooLargeError("request_too_large", f"body: it is over {REQUEST_BYTES:,} bytes. Post fewer messages at once.")


class BoundedRequest(Request):
    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            if int(self.headers.get("content-length", 0)) > REQUEST_BYTES:
                raise _too_large()
            chunks, size = [], 0
            async for chunk in self.stream():
                size += len(chunk)
                if size > REQUEST_BYTES:
                    raise _too_large()
                chunks.append(chunk)
            self._body = b"".join(chunks)
        return self._body

    async def json(self) -> Any:
        body = await self.body()
        return parse(body) if len(body) <= ON_LOOP_BYTES else await run_in_threadpool(parse, body)


class BoundedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_bounded(request: Request) -> Response:
            return await handle(BoundedRequest(request.scope, request.receive))

        return handle_bounded
