"""What this process has learned about each model server: what it refuses, how much fits, and whether it is up."""

import threading
import time
from dataclasses import dataclass, field
from typing import Literal

from foldline_core.runtime.settings import Tier
from foldline_worker.llm.failures import UnavailableError

FIRST_REST_SECONDS = 2
LONGEST_REST_SECONDS = 30
# The operator may restart the server with a larger window.
LEARNED_WINDOW_SECONDS = 3_600


@dataclass(frozen=True)
class Dialect:
    """The form of request that a server takes. The defaults are what most do."""

    cap: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    temperature: bool = True
    json: Literal["json_schema", "json_object", "none"] = "json_schema"
    system_role: bool = True
    reasons: bool = False


@dataclass
class Server:
    dialect: Dialect = Dialect()
    trouble: UnavailableError | None = None
    _rest_seconds: float = 0
    _rests_until: float = 0
    _window: int = 0
    _window_until: float = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def resting(self) -> bool:
        return time.monotonic() < self._rests_until

    def admit(self, timeout: float) -> bool:
        """Whether to call it now. After a rest one call goes ahead, so that a hung server holds up one thread."""
        with self._lock:
            if self.resting:
                return False
            if self.trouble:
                self._rests_until = time.monotonic() + timeout
            return True

    def answered(self) -> None:
        with self._lock:
            self.trouble, self._rest_seconds, self._rests_until = None, 0, 0

    def failed(self, trouble: UnavailableError, *, on_trial: bool) -> None:
        """Calls that were in flight together fail together: only a trial after a rest makes the next rest longer."""
        with self._lock:
            doubled = self._rest_seconds * (2 if on_trial else 1)
            self._rest_seconds = min(LONGEST_REST_SECONDS, max(FIRST_REST_SECONDS, doubled))
            self._rests_until = time.monotonic() + max(self._rest_seconds, trouble.wait_seconds)
            self.trouble = trouble

    def window(self, configured: int) -> int:
        return min(configured, self._window) if time.monotonic() < self._window_until else configured

    def holds_at_most(self, tokens: int) -> None:
        self._window = self.window(tokens)
        self._window_until = time.monotonic() + LEARNED_WINDOW_SECONDS


_servers: dict[tuple[str | None, str, str | None], Server] = {}


def server_of(tier: Tier) -> Server:
    return _servers.setdefault((tier.base_url, tier.model, tier.api_key), Server())
