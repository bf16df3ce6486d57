"""Parsing and validating the body of POST /turns."""

import hashlib
from typing import Any

import msgspec
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.concurrency import run_in_threadpool

from foldline_api.operations.post import ON_LOOP_BYTES, Post
from foldline_api.web.bodies import parse
from foldline_api.web.problems import describe
from foldline_core.errors import InvalidError, TooLargeError
from foldline_core.limits import MESSAGES_PER_POST, SEQ
from foldline_core.messages import intake
from foldline_core.messages.validation import read_system
from foldline_core.messages.view import DEFAULT_FORMAT, Format
from foldline_core.store.append import Key


class Batch(BaseModel):
    """The messages to append to a session."""

    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        json_schema_extra={"examples": [{"messages": [{"role": "user", "content": "Book me the evening flight."}]}]},
    )

    messages: list[Any] = Field(
        json_schema_extra={"maxItems": MESSAGES_PER_POST, "items": {"type": "object"}},
        description='The messages, in your provider\'s format. Each may also have `created_at` (ISO 8601) and `"pin": '
        "true`.",
    )
    format: Format = Field(DEFAULT_FORMAT, description="The format of the messages.")
    start: int | None = Field(
        None,
        ge=1,
        le=SEQ,
        description="The turn number of the first message. Messages already stored at those numbers are skipped, so "
        "you can post the whole history with 1 at every step. A different message or a gap gets a 409.",
    )
    system: str | list[Any] | dict[str, Any] | None = Field(
        None, description="A system prompt that replaces the current one. It does not count as a turn."
    )


async def read_batch(body: bytes, key: str | None) -> Post:
    """Parse and validate a request's body. `key` is its Idempotency-Key header, if it has one."""
    if len(body) <= ON_LOOP_BYTES:
        return _validate(body, key)
    return await run_in_threadpool(_validate, body, key)


def _validate(body: bytes, key: str | None) -> Post:
    try:
        batch = Batch.model_validate(parse(body))
    except ValidationError as error:
        raise InvalidError("invalid_request", describe(error.errors(include_input=False))) from None
    if len(batch.messages) > MESSAGES_PER_POST:
        detail = f"messages: there are {len(batch.messages):,}; post at most {MESSAGES_PER_POST:,} at once."
        raise TooLargeError("too_many_messages", detail)
    if not batch.messages and batch.system is None:
        raise InvalidError("invalid_request", "messages: give at least one, or a `system` prompt.")
    idempotency_key = None
    if key:
        # The fingerprint tells a retry from a different request that reuses the key.
        fingerprint = hashlib.sha256(msgspec.json.encode(dict(batch), order="sorted")).hexdigest()
        idempotency_key = Key(key, fingerprint)
    return Post(
        messages=intake.accept(batch.messages, batch.format),
        format=batch.format,
        start=batch.start,
        system=None if batch.system is None else read_system(batch.system, batch.format),
        key=idempotency_key,
        is_big=len(body) > ON_LOOP_BYTES,
    )
