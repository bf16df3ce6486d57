"""An in-memory cache of what the proxy compares a request with: the likeness of each stored turn, and the prompt."""

import asyncio
from typing import NamedTuple

from cachetools import LRUCache
from sqlalchemy import Engine

from foldline_core.messages.conversion import read_message
from foldline_core.messages.likeness import Likeness, likeness
from foldline_core.store import prompts, sessions, turns
from foldline_core.store.database import snapshot
from foldline_core.store.sessions import OvertakenError, Session

CACHE_BYTES = 32 * 2**20
TURN_BYTES = 100
ENTRY_BYTES = 500


class StoredHistory(NamedTuple):
    session: Session
    turns: list[Likeness]
    """The turns after the system prompt."""
    prompt: str
    prompt_key: bytes = b""
    """A hash of the last prompt that was found to be this one, or a variant of it."""


class HistoryCache:
    """Each lookup validates the entry against the session's row. Use it from one event loop."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._entries: LRUCache[int, StoredHistory] = LRUCache(CACHE_BYTES, getsizeof=_size)

    async def get(self, session: Session) -> StoredHistory:
        """Return the session's history. Raises OvertakenError if turns were removed since `session` was read."""
        known = self._entries.get(session.pk)
        if known and _identity(known.session) != _identity(session):
            known = None
        if known and known.session.last_seq == session.last_seq:
            return known._replace(session=session)
        return self.put(await asyncio.to_thread(self._load, session, known))

    def put(self, history: StoredHistory) -> StoredHistory:
        if _size(history) <= CACHE_BYTES:
            self._entries[history.session.pk] = history
        return history

    def _load(self, seen: Session, known: StoredHistory | None) -> StoredHistory:
        with snapshot(self._engine) as connection:
            session = sessions.by_pk(connection, seen.pk)
            if session is None or _identity(session) != _identity(seen):
                raise OvertakenError
            earlier = known.turns if known else []
            new = turns.all_originals(connection, session.pk, session.prompt_turns + len(earlier) + 1)
            found = earlier + [likeness(read_message(turn.message, turn.format)) for turn in new]
            prompt = "\n".join(message.text for message in prompts.current(connection, session).messages)
        return StoredHistory(session, found, prompt)


def _identity(session: Session) -> tuple[int, ...]:
    return session.epoch, session.prompt, session.prompt_turns


def _size(history: StoredHistory) -> int:
    return ENTRY_BYTES + len(history.prompt) + TURN_BYTES * len(history.turns)
