"""An in-memory cache of the histories that a client has posted, so that `step` can send only the new messages."""

import threading
from collections import OrderedDict
from collections.abc import Mapping
from typing import NamedTuple

# Both are set by hand. A cached message takes about 40 bytes, so a full cache takes about 20 MB. A session that has
# been evicted still works: its next step posts the whole history for the server to compare.
MAX_CACHED_MESSAGES = 500_000
ENTRY_OVERHEAD_MESSAGES = 25


class PostedHistory(NamedTuple):
    """What a session held when this client last stepped it."""

    epoch: str
    """The session's epoch at that time. As long as it is unchanged, no turn has been removed since."""
    prompt_turns: int
    """How many of the session's first turns are the system prompt."""
    hashes: list[int]
    """A hash of each message after the system prompt."""
    policy: Mapping[str, object]

    @property
    def size(self) -> int:
        """Return how much of the cache's capacity this entry uses, in messages."""
        return len(self.hashes) + ENTRY_OVERHEAD_MESSAGES


class HistoryCache:
    """A thread-safe cache, keyed by a session's URL path, that evicts the least recently written entries."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_path: OrderedDict[str, PostedHistory] = OrderedDict()
        self._size = 0

    def get(self, path: str) -> PostedHistory | None:
        return self._by_path.get(path)

    def put(self, path: str, history: PostedHistory) -> None:
        with self._lock:
            if replaced := self._by_path.pop(path, None):
                self._size -= replaced.size
            self._by_path[path] = history
            self._size += history.size
            while self._size > MAX_CACHED_MESSAGES and len(self._by_path) > 1:
                _, evicted = self._by_path.popitem(last=False)
                self._size -= evicted.size
