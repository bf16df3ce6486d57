"""Storing a posted batch of messages.

The usual batch, a few new turns, takes a fast path: one compare-and-set statement on the event loop. Any other batch is
stored from a thread, under the session's row lock.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple
from weakref import WeakValueDictionary

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import IntegrityError
from starlette.concurrency import run_in_threadpool

from foldline_api.runtime.resources import Runtime
from foldline_core.errors import NotFoundError
from foldline_core.language.tokens import DEFAULT_TOKENIZER, Count, Tokenizer, counter
from foldline_core.messages.costs import message_tokens
from foldline_core.messages.intake import Posted
from foldline_core.messages.view import Format, Raw
from foldline_core.runtime.job_kinds import Wake
from foldline_core.store import append, sessions
from foldline_core.store.append import Key, Receipt
from foldline_core.store.database import without_transaction
from foldline_core.store.sessions import Address, OvertakenError, Session

ON_LOOP_BYTES = 16_384
"""A bigger body is handled in a thread, so that it does not block other requests. The size was set by hand."""

_Counters = Callable[[Tokenizer], Count]

# Concurrent posts to one session wait in line here. Waiting in Postgres would hold a connection each, and racing would
# make the fast path's compare-and-set fail.
_session_locks: WeakValueDictionary[Address, asyncio.Lock] = WeakValueDictionary()


class Post(NamedTuple):
    """A validated batch of messages."""

    messages: list[Posted]
    format: Format
    start: int | None
    system: list[Raw] | None
    key: Key | None
    is_big: bool
    """Whether counting its tokens would block the event loop for too long."""


async def post(runtime: Runtime, address: Address, batch: Post) -> Receipt:
    """Store the messages, all or none, and wake the workers. The first post creates the session."""
    async with _session_locks.setdefault(address, asyncio.Lock()):
        stored = await _store_unlocked(runtime, address, batch)
        receipt, wakes = stored or await run_in_threadpool(_store_locked, runtime.engine, address, batch)
    runtime.waker.wake(wakes)
    return receipt


async def _store_unlocked(runtime: Runtime, address: Address, batch: Post) -> tuple[Receipt, list[Wake]] | None:
    """Try the fast path. Return None, with nothing stored, if the batch has to be stored under the lock."""
    if batch.is_big or batch.system is not None or any(message.pin for message in batch.messages):
        return None
    # These mean a new session, a concurrent change, and an idempotency key that was used before.
    with suppress(NotFoundError, OvertakenError, IntegrityError):
        session = await runtime.query(sessions.get, address)
        only_appends = batch.start in (None, session.last_seq + 1)
        # Only the default tokenizer is loaded at startup. Loading another would block the event loop.
        if only_appends and session.policy.tokenizer == DEFAULT_TOKENIZER:
            # `runtime.query` retries when a connection breaks, which just after the commit would store the turns twice.
            async with runtime.loop_engine.connect() as connection:
                return await connection.run_sync(_store, session, batch)
    return None


def _store_locked(engine: Engine, address: Address, batch: Post) -> tuple[Receipt, list[Wake]]:
    counters = _count_ahead(engine, address, batch) if batch.is_big else counter
    with engine.begin() as connection:
        session = sessions.lock(connection, address, create=True)
        if batch.key and (earlier := append.recall_receipt(connection, session, batch.key)):
            return earlier, []
        return _store(connection, session, batch, counters)


def _count_ahead(engine: Engine, address: Address, batch: Post) -> _Counters:
    """Count the new messages' tokens before the lock is taken, and return counters that have cached the results.

    Counting megabytes takes seconds, which is too long to hold the session's lock.
    """
    counters: _Counters = cache(lambda tokenizer: cache(counter(tokenizer)))
    tokenizer, already_stored = DEFAULT_TOKENIZER, 0
    with suppress(NotFoundError), without_transaction(engine) as connection:
        session = sessions.get(connection, address)
        tokenizer = session.policy.tokenizer
        if batch.start:
            already_stored = max(0, session.last_seq + 1 - batch.start)
    for posted in batch.messages[already_stored:]:
        message_tokens(posted.message, counters(tokenizer))
    return counters


def _store(
    connection: Connection, session: Session, batch: Post, counters: _Counters = counter
) -> tuple[Receipt, list[Wake]]:
    aligned = append.align(connection, session, batch.messages, batch.format, batch.start, batch.system)
    wakes = append.append(connection, session, aligned, batch.format, batch.key, counters)
    return aligned.receipt, wakes
