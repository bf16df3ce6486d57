"""Parsing JSON bodies in the same way for every route, with limits on their depth and number of values."""

import codecs
from collections.abc import Callable, Coroutine
from typing import Any

import msgspec
import numpy as np
from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool

from foldline_api.operations.post import ON_LOOP_BYTES
from foldline_core.errors import InvalidError, TooLargeError
from foldline_core.language.unicode import without_lone_surrogates
from foldline_core.limits import JSON_VALUES, NESTING

_BRACES_TO_BRACKETS = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(byte for byte in range(256) if byte not in b'"[]{},')


def parse(body: bytes) -> Any:
    """Decode a JSON body. Raises InvalidError or TooLargeError if it is malformed or over the limits."""
    body = body.removeprefix(codecs.BOM_UTF8)
    # A short body with few brackets cannot be over either limit.
    if len(body) > JSON_VALUES or body.count(b"[") + body.count(b"{") > NESTING:
        _check_shape(body)
    try:
        return msgspec.json.decode(without_lone_surrogates(body))
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InvalidError("invalid_json", f"body: it is not JSON in UTF-8 ({error}).") from None


def _check_shape(body: bytes) -> None:
    """Refuse a body that has too many values or nests too deep, without parsing it.

    Parsing first would be too late: `[{},{},…]` takes 25 times its size in memory, and the parser holds the GIL.
    """
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    punctuation = np.frombuffer(unescaped.translate(_BRACES_TO_BRACKETS, _NOT_STRUCTURE), np.uint8)
    quotes = punctuation == ord('"')
    in_string = np.logical_xor.accumulate(quotes) | quotes
    punctuation = punctuation[~in_string]
    opens, closes = punctuation == ord("["), punctuation == ord("]")
    # Each value follows an opening bracket or a comma.
    if len(punctuation) - np.count_nonzero(closes) > JSON_VALUES:
        detail = f"body: it holds over {JSON_VALUES:,} JSON values. Post fewer messages, or send big data as a string."
        raise TooLargeError("too_many_values", detail)
    depth_changes = (opens.view(np.int8) - closes.view(np.int8))[: 2 * JSON_VALUES]
    if depth_changes.cumsum().max(initial=0) > NESTING:
        raise InvalidError("too_deep", f"body: it nests more than {NESTING} levels deep. Send deep data as a string.")


class _JsonRequest(Request):
    async def json(self) -> Any:
        body = await self.body()
        return parse(body) if len(body) <= ON_LOOP_BYTES else await run_in_threadpool(parse, body)


class BoundedRoute(APIRoute):
    """A route whose JSON body is read by `parse` instead of by FastAPI's own parser."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_bounded(request: Request) -> Response:
            return await handle(_JsonRequest(request.scope, request.receive))

        return handle_bounded
