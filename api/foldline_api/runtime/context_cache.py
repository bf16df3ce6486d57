"""A standing fold with the turns that it serves, and this process's cache of them."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import msgspec
from cachetools import LRUCache

from foldline_core.context.plan import Prompt
from foldline_core.context.serve import Context, Style, serve
from foldline_core.messages.turns import Turn
from foldline_core.messages.view import Reasoning
from foldline_core.store.folds import StoredFold
from foldline_core.store.sessions import Session

CACHE_BYTES = 128 * 2**20
HELD_BYTES_PER_SERVED_BYTE = 6
EARLY_FOLD_SHARE = 0.85
EARLY_FOLD_LEAST_ROOM = 4_000


@dataclass(frozen=True)
class LoadedFold:
    session: Session
    room: int
    style: Style
    prompt: Prompt
    stored: StoredFold
    turns: Mapping[int, Turn]
    last_seq: int
    posted_tokens: int
    """Of the turns up to `last_seq`."""

    @property
    def full_tokens(self) -> int:
        """What the whole history would take."""
        return self.posted_tokens + (0 if self.prompt.turns else self.prompt.tokens)

    @cached_property
    def context(self) -> Context:
        return self.with_recalled("")

    @cached_property
    def messages_json(self) -> msgspec.Raw:
        return msgspec.Raw(msgspec.json.encode(self.context.messages))

    def with_recalled(self, recalled: str) -> Context:
        return serve(self.prompt, self.stored.fold, self.turns, self.last_seq, self.style, recalled)

    def grown(self, session: Session, new: Sequence[Turn]) -> "LoadedFold":
        turns = {**self.turns, **{turn.seq: turn for turn in new}}
        return replace(
            self, session=session, turns=turns, last_seq=session.last_seq, posted_tokens=session.total_tokens
        )

    def is_valid_for(self, now: Session) -> bool:
        """Nothing but new turns has happened to the session that could change this context."""
        then = self.session
        same = (then.epoch, then.prompt, then.prompt_turns, then.folds_made)
        return same == (now.epoch, now.prompt, now.prompt_turns, now.folds_made) and is_current(self.stored, now)

    def fits(self) -> bool:
        if any(turn.clipped for turn in self.turns.values()):
            return False
        return self.context.tokens <= self.room and not self._better_folded_now()

    def _better_folded_now(self) -> bool:
        """A fold costs a model its signed thinking, which hurts least between tool loops."""
        fold, newest = self.stored.fold, self.turns.get(self.last_seq)
        if fold.whole or fold.at_seq == self.last_seq or newest is None or newest.kind != "request":
            return False
        if self.room < EARLY_FOLD_LEAST_ROOM or self.context.tokens < self.room * EARLY_FOLD_SHARE:
            return False
        parts = (part for turn in self.turns.values() if turn.seq > fold.at_seq for part in turn.message.parts)
        return any(isinstance(part, Reasoning) and part.signed for part in parts)


def is_current(stored: StoredFold, session: Session) -> bool:
    return stored.revision == session.revision and not 0 < stored.fold.gap <= session.through_seq


class ContextCache:
    """An entry is used only after the session's row has vouched for it, so any number of processes stay right."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: LRUCache[tuple[int, int, str], LoadedFold] = LRUCache(CACHE_BYTES, getsizeof=_size)

    def get(self, session: Session, room: int, style: Style) -> LoadedFold | None:
        with self._lock:
            found = self._entries.get((session.pk, room, style.format))
        return found if found and found.is_valid_for(session) and found.last_seq <= session.last_seq else None

    def put(self, loaded: LoadedFold) -> None:
        if _size(loaded) <= CACHE_BYTES // 8:
            with self._lock:
                self._entries[loaded.session.pk, loaded.room, loaded.style.format] = loaded


def _size(loaded: LoadedFold) -> int:
    return (len(loaded.messages_json) + loaded.prompt.tokens * 4 + 1_000) * HELD_BYTES_PER_SERVED_BYTE
