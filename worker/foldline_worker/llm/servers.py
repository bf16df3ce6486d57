"""What this process has learned about each model server: the requests it accepts, its window, and whether it is up."""

import threading
import time
from dataclasses import dataclass, field
from typing import Literal

from foldline_core.runtime.settings import Tier
from foldline_worker.llm.failures import UnavailableError

# The range of the circuit breaker's exponential backoff, set by hand. Shorter cooldowns send more calls to a server
# that is down, and longer ones leave work on the local tier after it has recovered.
FIRST_COOLDOWN_SECONDS = 2
LONGEST_COOLDOWN_SECONDS = 30
LEARNED_WINDOW_SECONDS = 3_600
"""A learned window expires after this time, since the operator may restart the server with a larger one."""


@dataclass(frozen=True)
class Dialect:
    """The form of request that a server accepts. The defaults suit most servers."""

    limit_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    temperature: bool = True
    json: Literal["json_schema", "json_object", "none"] = "json_schema"
    system_role: bool = True
    reasons: bool = False
    """Whether the model reasons before it answers, and so needs a higher output limit."""


@dataclass
class CircuitBreaker:
    """Stops calls to a model that is unavailable.

    A failure opens the breaker for a cooldown. After that it is half-open: one trial call goes ahead, and either
    closes the breaker or opens it again for twice as long.
    """

    error: UnavailableError | None = None
    """The failure that opened the breaker, or None while it is closed."""
    _cooldown_seconds: float = 0
    _open_until: float = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def is_open(self) -> bool:
        return time.monotonic() < self._open_until

    def admit(self, timeout: float) -> bool:
        """Return whether a call may go ahead now. The caller must then report its success or failure."""
        with self._lock:
            if self.is_open:
                return False
            if self.error:
                # Keep other calls out during the trial, so that a hung server blocks only one thread.
                self._open_until = time.monotonic() + timeout
            return True

    def note_success(self) -> None:
        """Close the breaker. Any answer shows that the server is up, even one that is then rejected."""
        with self._lock:
            self.error = None
            self._cooldown_seconds = 0
            self._open_until = 0

    def note_failure(self, error: UnavailableError, *, was_trial: bool) -> None:
        """Open the breaker. Only a failed trial doubles the cooldown, since concurrent calls all fail together."""
        with self._lock:
            cooldown = self._cooldown_seconds * (2 if was_trial else 1)
            self._cooldown_seconds = min(LONGEST_COOLDOWN_SECONDS, max(FIRST_COOLDOWN_SECONDS, cooldown))
            self._open_until = time.monotonic() + max(self._cooldown_seconds, error.wait_seconds)
            self.error = error


@dataclass
class Server:
    """The state of one model on one server, which all threads of the process share."""

    dialect: Dialect = Dialect()
    breaker: CircuitBreaker = field(default_factory=CircuitBreaker)
    _window: int = 0
    _window_until: float = 0

    def window(self, configured: int) -> int:
        """Return the context window in tokens: the configured one, unless the server has shown that it is smaller."""
        return min(configured, self._window) if time.monotonic() < self._window_until else configured

    def limit_window(self, tokens: int) -> None:
        """Remember that the server's window holds at most this many tokens."""
        self._window = self.window(tokens)
        self._window_until = time.monotonic() + LEARNED_WINDOW_SECONDS


_servers: dict[tuple[str | None, str, str | None], Server] = {}


def server_of(tier: Tier) -> Server:
    """Return the shared state for this tier's URL, model and key."""
    return _servers.setdefault((tier.base_url, tier.model, tier.api_key), Server())
