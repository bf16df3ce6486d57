"""What every summarizer, local or model, is told about a session."""

from dataclasses import dataclass

from foldline_core.policy import Policy
from foldline_core.profiles import Profile

MEMORY_SHARE = 1.2
"""Of the room. A stored memory holds more than a fold serves, so that a read has a choice."""
MEMORY_TOKENS = (2_400, 24_000)


@dataclass(frozen=True)
class Brief:
    policy: Policy
    profile: Profile

    @property
    def ceiling(self) -> int:
        """The most tokens that the whole memory may take when rendered. A read cuts it further to fit."""
        least, most = MEMORY_TOKENS
        return max(least, min(most, int(self.policy.room() * MEMORY_SHARE)))
