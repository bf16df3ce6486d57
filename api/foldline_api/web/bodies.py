"""JSON bodies: bounded in depth and in their number of values, and parsed in one way for every route."""

import codecs
import re
from collections.abc import Callable, Coroutine
from typing import Any

import msgspec
import numpy as np
from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool

from foldline_core.errors import InvalidError, TooLargeError
from foldline_core.limits import JSON_VALUES, NESTING

ON_LOOP_BYTES = 16_384
"""Work on a bigger body goes to a thread, so that it holds up no other request."""

_HIGH, _LOW = rb"\\ud[89ab][0-9a-f]{2}", rb"\\ud[c-f][0-9a-f]{2}"
# Escaped backslashes and whole pairs are matched only to skip them. The group is a surrogate on its own.
_ESCAPE = re.compile(rb"\\\\|%b%b|(%b|%b)" % (_HIGH, _LOW, _HIGH, _LOW), re.IGNORECASE)
_ALIKE = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(byte for byte in range(256) if byte not in b'"[]{},')


def parse(body: bytes) -> Any:
    body = body.removeprefix(codecs.BOM_UTF8)
    if len(body) > JSON_VALUES or body.count(b"[") + body.count(b"{") > NESTING:
        _check_shape(body)
    try:
        return msgspec.json.decode(_without_lone_surrogates(body))
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InvalidError("invalid_json", f"body: it is not JSON in UTF-8 ({error}).") from None


def _without_lone_surrogates(body: bytes) -> bytes:
    """Clients that cut UTF-16 text send half an emoji. It becomes U+FFFD here, so no later code has to handle one."""
    if b"\\ud" not in body and b"\\uD" not in body:
        return body
    return _ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], body)


def _check_shape(body: bytes) -> None:
    """On the bytes: parsed, `[{},{},…]` takes 25 times its size, and the parser lets no other thread run."""
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    signs = np.frombuffer(unescaped.translate(_ALIKE, _NOT_STRUCTURE), np.uint8)
    quotes = signs == ord('"')
    signs = signs[~(np.logical_xor.accumulate(quotes) | quotes)]
    opens, closes = signs == ord("["), signs == ord("]")
    if len(signs) - np.count_nonzero(closes) > JSON_VALUES:
        detail = f"body: it holds over {JSON_VALUES:,} JSON values. Post fewer messages, or send big data as a string."
        raise TooLargeError("too_many_values", detail)
    steps = (opens.view(np.int8) - closes.view(np.int8))[: 2 * JSON_VALUES]
    if steps.cumsum().max(initial=0) > NESTING:
        raise InvalidError("too_deep", f"body: it nests more than {NESTING} levels deep. Send deep data as a string.")


class _JsonRequest(Request):
    async def json(self) -> Any:
        body = await self.body()
        return parse(body) if len(body) <= ON_LOOP_BYTES else await run_in_threadpool(parse, body)


class BoundedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_bounded(request: Request) -> Response:
            return await handle(_JsonRequest(request.scope, request.receive))

        return handle_bounded
