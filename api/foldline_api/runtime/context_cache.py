"""A fold loaded together with the turns that it serves, and this process's cache of such folds."""

import threading
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import msgspec
from cachetools import LRUCache

from foldline_core.context.extending import extend
from foldline_core.context.inserts import Insert, loans_of
from foldline_core.context.plan import Prompt
from foldline_core.context.serve import Context, Style, behind_memory, coverage, serve
from foldline_core.context.sources import sources
from foldline_core.messages.turns import Turn
from foldline_core.messages.view import Reasoning
from foldline_core.store.folds import StoredFold
from foldline_core.store.inserts import FoldKey
from foldline_core.store.sessions import Session

# These sizes were set by hand. A smaller cache makes more reads load their turns from Postgres; `python -m bench step`
# measures what such a miss costs.
CACHE_BYTES = 192 * 2**20
# An entry's memory is estimated from the size of its JSON, since it also holds the turns as Python objects.
MEMORY_PER_JSON_BYTE = 3
MEMORY_PER_MESSAGE = 1_200
BYTES_PER_TOKEN = 4

# A context with signed thinking gets a new fold early once it fills this share of its room. Set by hand: a lower share
# loses the prompt cache more often, and a higher one leaves the next tool loop too little room to finish in.
EARLY_FOLD_SHARE = 0.85
EARLY_FOLD_MIN_ROOM = 4_000


class Encoded(NamedTuple):
    """A context with the JSON of each message, so that a read need not encode them again."""

    context: Context
    messages: list[msgspec.Raw]
    size: int


def encode(context: Context, earlier: Encoded | None = None, kept: int = 0) -> Encoded:
    """Encode a context. Its first `kept` messages must be those of the `earlier` one."""
    old, size = (earlier.messages, earlier.size) if earlier else ([], 0)
    new = [msgspec.Raw(msgspec.json.encode(message)) for message in context.messages[kept:]]
    return Encoded(context, old[:kept] + new, size + sum(map(len, new)) - sum(map(len, old[kept:])))


@dataclass(frozen=True)
class LoadedFold:
    """A fold, with everything that is needed to serve its context through the turn `last_seq`."""

    session: Session
    room: int
    style: Style
    prompt: Prompt
    stored: StoredFold
    turns: dict[int, Turn]
    """The turns that are served as they were posted, in order."""
    last_seq: int
    posted_tokens: int
    """The total tokens of the turns through `last_seq`."""
    inserts: Sequence[Insert] = ()
    extension: Encoded | None = None
    """The context, if it is at hand already. Otherwise it is built when it is first needed."""

    @property
    def full_tokens(self) -> int:
        """The tokens that the whole history would take, including a system prompt that is not one of the turns."""
        return self.posted_tokens + (0 if self.prompt.turns else self.prompt.tokens)

    @property
    def limit(self) -> int:
        """The most tokens that the context may have."""
        return self.room + self.session.policy.room_for_prompt(self.prompt.tokens)

    @property
    def is_whole_history(self) -> bool:
        """Whether the context is the history as it was posted, with nothing added, shortened or erased."""
        fold = self.stored.fold
        return fold.whole and not (fold.after_inserts or self.session.last_erased or loans_of(self.inserts))

    @property
    def key(self) -> FoldKey:
        return FoldKey(self.session.pk, self.room, self.stored.number)

    @cached_property
    def latest_request(self) -> Turn | None:
        """The latest request, if the context has it as it was posted."""
        return next((turn for turn in reversed(self.turns.values()) if turn.kind == "request"), None)

    @property
    def has_recalled(self) -> bool:
        """Whether it has been decided what to recall for the latest request."""
        request = self.latest_request
        return request is None or any(each.request == request.seq for each in self.inserts)

    @cached_property
    def encoded(self) -> Encoded:
        return self.extension or encode(self.with_recalled(""))

    @property
    def context(self) -> Context:
        return self.encoded.context

    def with_recalled(self, recalled: str) -> Context:
        return serve(self.prompt, self.stored.fold, self.turns, self.last_seq, self.style, recalled, self.inserts)

    def sources(self, context: Context) -> list[tuple[int, int] | None]:
        """Return the first and the last turn of each message of a context that was made from this fold."""
        return sources(context.messages, self.style.format, self.prompt, self.stored.fold, self.turns)

    def extended(self, session: Session, new: Sequence[Turn], inserts: Sequence[Insert]) -> "LoadedFold":
        """Return a copy that also serves the `new` turns, which must reach the session's newest, and their inserts."""
        turns = {**self.turns, **{turn.seq: turn for turn in new}}
        added = [behind_memory(turn.message, turn.tokens, self.stored.fold) for turn in new]
        spans = coverage(self.prompt, self.stored.fold, session.last_seq)
        # After a query, signed thinking has to be left out, which only `serve` does.
        is_stale = session.queried_at > 0 and _has_signed_thinking(turns.values())
        grown = None if is_stale or loans_of(inserts) else extend(self.context, added, spans, self.style)
        return replace(
            self,
            session=session,
            prompt=msgspec.structs.replace(self.prompt, queried_at=session.queried_at),
            turns=turns,
            inserts=(*self.inserts, *inserts),
            last_seq=session.last_seq,
            posted_tokens=session.total_tokens,
            extension=grown and encode(grown.context, self.encoded, grown.kept),
        )

    def is_valid_for(self, now: Session) -> bool:
        """Return whether this context is still right for the session, apart from any turns posted since."""
        then = self.session
        return (
            then.epoch == now.epoch
            and then.prompt == now.prompt
            and then.prompt_turns == now.prompt_turns
            and then.folds_made == now.folds_made
            and is_current(self.stored, now)
        )

    def can_be_served(self) -> bool:
        """Return whether the context can be served as it is. If not, the reader needs a new fold."""
        return self.context.tokens <= self.limit and self.context.media.fits() and not self._should_fold_early()

    def _should_fold_early(self) -> bool:
        """Return whether to make a new fold at this user request, although the context still fits.

        A new fold drops the model's signed thinking. That does less harm now than in the middle of the next tool loop.
        """
        fold, newest = self.stored.fold, self.turns.get(self.last_seq)
        if fold.whole or fold.at_seq == self.last_seq or newest is None or newest.kind != "request":
            return False
        if self.room < EARLY_FOLD_MIN_ROOM or self.context.tokens < self.limit * EARLY_FOLD_SHARE:
            return False
        return _has_signed_thinking(turn for turn in self.turns.values() if turn.seq > fold.at_seq)


def _has_signed_thinking(turns: Iterable[Turn]) -> bool:
    return any(isinstance(part, Reasoning) and part.signed for turn in turns for part in turn.message.parts)


def is_current(stored: StoredFold, session: Session) -> bool:
    """Return whether a stored fold may still be used.

    It is outdated once the session's revision advances, or once a version covers turns that it had to omit.
    """
    gap_is_summarized = 0 < stored.fold.gap <= session.through_seq
    return stored.revision == session.revision and not gap_is_summarized


class ContextCache:
    """An LRU cache of loaded folds, by session, room and style.

    Each lookup validates the entry against the session's row, so API processes never need to notify each other.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: LRUCache[tuple[int, int, Style], LoadedFold] = LRUCache(CACHE_BYTES, getsizeof=_estimated_bytes)

    def get(self, session: Session, room: int, style: Style) -> LoadedFold | None:
        with self._lock:
            found = self._entries.get((session.pk, room, style))
        return found if found and found.is_valid_for(session) and found.last_seq <= session.last_seq else None

    def put(self, loaded: LoadedFold) -> None:
        if _estimated_bytes(loaded) <= CACHE_BYTES:
            with self._lock:
                self._entries[loaded.session.pk, loaded.room, loaded.style] = loaded

    def forget(self, pks: Collection[int]) -> None:
        """Drop these sessions' entries now, so that erased text does not stay in memory until they are evicted."""
        with self._lock:
            for key in [key for key in self._entries if key[0] in pks]:
                del self._entries[key]


def _estimated_bytes(loaded: LoadedFold) -> int:
    json_bytes = loaded.encoded.size + loaded.prompt.tokens * BYTES_PER_TOKEN
    return json_bytes * MEMORY_PER_JSON_BYTE + (1 + len(loaded.encoded.messages)) * MEMORY_PER_MESSAGE
