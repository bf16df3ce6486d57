"""Storing a posted batch: the usual one on the event loop with no lock, any other in a thread under the lock."""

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
from foldline_core.limits import SEQ
from foldline_core.messages.costs import message_tokens
from foldline_core.messages.intake import Posted
from foldline_core.messages.view import Format, Raw
from foldline_core.runtime.job_kinds import Wake
from foldline_core.store import append, sessions
from foldline_core.store.append import Key, Receipt
from foldline_core.store.database import without_transaction
from foldline_core.store.sessions import Address, OvertakenError, Session

_Counters = Callable[[Tokenizer], Count]

# Posts to one session take turns here, where waiting holds no connection and spoils no compare-and-set.
_posting: WeakValueDictionary[Address, asyncio.Lock] = WeakValueDictionary()


class Post(NamedTuple):
    messages: list[Posted]
    format: Format
    start: int | None
    system: list[Raw] | None
    key: Key | None
    is_big: bool
    """Counting its tokens would block the event loop for too long."""


async def post(runtime: Runtime, address: Address, checked: Post) -> Receipt:
    """Stores the messages, all or none, and wakes the workers. The first post creates the session."""
    async with _posting.setdefault(address, asyncio.Lock()):
        stored = None if checked.is_big else await _store_unlocked(runtime, address, checked)
        receipt, wakes = stored or await run_in_threadpool(_store_locked, runtime.engine, address, checked)
    runtime.waker.wake(wakes)
    return receipt


async def _store_unlocked(runtime: Runtime, address: Address, checked: Post) -> tuple[Receipt, list[Wake]] | None:
    """None if nothing was stored, because the batch is more than new turns or the session moved on."""
    if checked.system is not None or any(message.pin for message in checked.messages):
        return None
    # An IntegrityError is a key that was used before.
    with suppress(NotFoundError, OvertakenError, IntegrityError):
        session = await runtime.query(sessions.get, address)
        # Another tokenizer may have its vocabulary still to load.
        if checked.start in (None, session.last_seq + 1) and session.policy.tokenizer == DEFAULT_TOKENIZER:
            # Not `query`, which would try again after a connection broke, perhaps just after the commit.
            async with runtime.loop_engine.connect() as connection:
                return await connection.run_sync(_store, session, checked)
    return None


def _store_locked(engine: Engine, address: Address, checked: Post) -> tuple[Receipt, list[Wake]]:
    counters = _count_ahead(engine, address, checked) if checked.is_big else counter
    with engine.begin() as connection:
        session = sessions.lock(connection, address, create=True)
        if checked.key and (earlier := append.recall_receipt(connection, session, checked.key)):
            return earlier, []
        return _store(connection, session, checked, counters)


def _count_ahead(engine: Engine, address: Address, checked: Post) -> _Counters:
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
    connection: Connection, session: Session, checked: Post, counters: _Counters = counter
) -> tuple[Receipt, list[Wake]]:
    aligned = append.align(connection, session, checked.messages, checked.format, checked.start, checked.system)
    return aligned.receipt, append.append(connection, session, aligned, checked.format, checked.key, counters)
