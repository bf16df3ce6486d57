"""What a client remembers of the histories that it has posted."""

import threading
from collections import OrderedDict
from collections.abc import Mapping
from typing import NamedTuple

REMEMBERED_TURNS = 500_000
"""About 40 bytes each. Beyond this the sessions used longest ago are forgotten, and later compared afresh."""
SESSION_WEIGHT_TURNS = 25


class Mirror(NamedTuple):
    epoch: str
    """While the session keeps this epoch, no turn has been taken back."""
    prompt_turns: int
    marks: list[int]
    """A hash of each message after the system prompt."""
    policy: Mapping[str, object]

    @property
    def weight(self) -> int:
        return len(self.marks) + SESSION_WEIGHT_TURNS


class Mirrors:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_path: OrderedDict[str, Mirror] = OrderedDict()
        self._weight = 0

    def get(self, path: str) -> Mirror | None:
        return self._by_path.get(path)

    def put(self, path: str, mirror: Mirror) -> None:
        with self._lock:
            old = self._by_path.pop(path, None)
            self._by_path[path] = mirror
            self._weight += mirror.weight - (old.weight if old else 0)
            while self._weight > REMEMBERED_TURNS and len(self._by_path) > 1:
                self._weight -= self._by_path.popitem(last=False)[1].weight
