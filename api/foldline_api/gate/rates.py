"""Rate limiting, with a token bucket for each API key."""

import math

from foldline_core.errors import RefusedError

BURST_SECONDS = 2
"""A bucket holds this many seconds' worth of requests."""


class Rates:
    """The buckets of one API process. A rate of 0 means no limit."""

    def __init__(self, per_second: float) -> None:
        self._per_second = per_second
        self._burst = max(1, per_second * BURST_SECONDS)
        self._buckets: dict[str, tuple[float, float]] = {}

    def spend(self, key: str, now: float) -> None:
        """Take one request from the key's bucket, or raise a 429 if it is empty. `now` is in monotonic seconds."""
        if not self._per_second:
            return
        left, updated_at = self._buckets.get(key, (self._burst, now))
        left = min(self._burst, left + (now - updated_at) * self._per_second)
        if left < 1:
            wait = math.ceil((1 - left) / self._per_second)
            detail = (
                f"This key may make {self._per_second:g} requests a second (FOLDLINE_RATE_LIMIT). "
                f"Try again in {wait} s."
            )
            raise RefusedError(429, "rate_limited", detail, {"Retry-After": str(wait)})
        self._buckets[key] = (left - 1, now)
