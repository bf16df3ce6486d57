"""Storing a posted batch: the usual one on the event loop with no lock, any other in a thread under the lock."""

import asyncio
import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import msgspec
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from sqlalchemy import Connection, Engine
from sqlalchemy.exc import IntegrityError
from starlette.concurrency import run_in_threadpool

from foldline_api.bodies import ON_LOOP_BYTES, parse
from foldline_api.problems import describe
from foldline_api.runtime import Runtime
from foldline_core import formats, intake
from foldline_core.errors import InvalidError, NotFoundError, TooLargeError
from foldline_core.intake import Posted
from foldline_core.limits import MESSAGES_PER_POST, SEQ
from foldline_core.messages import Format, Raw
from foldline_core.store import append, sessions
from foldline_core.store.append import Key, Receipt
from foldline_core.store.database import without_transaction
from foldline_core.store.jobs import Wake
from foldline_core.store.sessions import Address, OvertakenError, Session
from foldline_core.tokens import DEFAULT_TOKENIZER, Count, Tokenizer, counter, message_tokens

_Counters = Callable[[Tokenizer], Count]

# Posts to one session take turns here, where waiting holds no connection and spoils no compare-and-set.
_posting: WeakValueDictionary[Address, asyncio.Lock] = WeakValueDictionary()


class Batch(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    messages: list[Any] = Field(
        json_schema_extra={"maxItems": MESSAGES_PER_POST, "items": {"type": "object"}},
        examples=[[{"role": "user", "content": "Book me the evening flight to Lisbon."}]],
    )
    format: Format = "openai"
    start: int | None = Field(None, ge=1, le=SEQ, description="The number that the first message must get.")
    system: str | list[Any] | None = Field(None, description="Replaces the system prompt. It is no turn.")


class _Post(NamedTuple):
    messages: list[Posted]
    format: Format
    start: int | None
    system: list[Raw] | None
    key: Key | None


async def post(runtime: Runtime, address: Address, body: bytes, key: str | None) -> Receipt:
    small = len(body) <= ON_LOOP_BYTES
    checked = _check(body, key) if small else await run_in_threadpool(_check, body, key)
    async with _posting.setdefault(address, asyncio.Lock()):
        stored = await _store_unlocked(runtime, address, checked) if small else None
        receipt, wakes = stored or await run_in_threadpool(_store_locked, runtime.engine, address, checked, not small)
    runtime.waker.wake(wakes)
    return receipt


def _check(body: bytes, key: str | None) -> _Post:
    try:
        batch = Batch.model_validate(parse(body))
    except ValidationError as error:
        raise InvalidError("invalid_request", describe(error.errors(include_input=False))) from None
    if len(batch.messages) > MESSAGES_PER_POST:
        detail = f"messages: there are {len(batch.messages):,}; post at most {MESSAGES_PER_POST:,} at once."
        raise TooLargeError("too_many_messages", detail)
    if not batch.messages and batch.system is None:
        raise InvalidError("invalid_request", "messages: give at least one, or a `system` prompt.")
    return _Post(
        intake.accept(batch.messages, batch.format),
        batch.format,
        batch.start,
        None if batch.system is None else formats.read_system(batch.system, batch.format),
        Key(key, hashlib.sha256(msgspec.json.encode(dict(batch), order="sorted")).hexdigest()) if key else None,
    )


async def _store_unlocked(runtime: Runtime, address: Address, checked: _Post) -> tuple[Receipt, list[Wake]] | None:
    """None if nothing was stored, because the batch is more than new turns or the session moved on."""
    if checked.system is not None or any(message.pin for message in checked.messages):
        return None
    # An IntegrityError is a key that was used before.
    with suppress(NotFoundError, OvertakenError, IntegrityError):
        session = await runtime.quickly(sessions.get, address)
        # Another tokenizer may have its vocabulary still to load.
        if checked.start in (None, session.last_seq + 1) and session.policy.tokenizer == DEFAULT_TOKENIZER:
            # Not `quickly`, which would try again after a connection broke, perhaps just after the commit.
            async with runtime.loop_engine.connect() as connection:
                return await connection.run_sync(_store, session, checked)
    return None


def _store_locked(engine: Engine, address: Address, checked: _Post, big: bool) -> tuple[Receipt, list[Wake]]:
    counters = _count_ahead(engine, address, checked) if big else counter
    with engine.begin() as connection:
        session = sessions.lock(connection, address, create=True)
        if checked.key and (earlier := append.recall_receipt(connection, session, checked.key)):
            return earlier, []
        return _store(connection, session, checked, counters)


def _count_ahead(engine: Engine, address: Address, checked: _Post) -> _Counters:
    """Counters that know the new messages already. Megabytes take seconds to count, too long to hold a lock for."""
    counters: _Counters = cache(lambda tokenizer: cache(counter(tokenizer)))
    tokenizer, known = DEFAULT_TOKENIZER, 0
    with suppress(NotFoundError), without_transaction(engine) as connection:
        session = sessions.get(connection, address)
        tokenizer, known = session.policy.tokenizer, session.last_seq + 1 - (checked.start or SEQ)
    for posted in checked.messages[max(0, known) :]:
        message_tokens(posted.message, counters(tokenizer))
    return counters


def _store(
    connection: Connection, session: Session, checked: _Post, counters: _Counters = counter
) -> tuple[Receipt, list[Wake]]:
    aligned = append.align(connection, session, checked.messages, checked.format, checked.start, checked.system)
    return aligned.receipt, append.append(connection, session, aligned, checked.format, checked.key, counters)
