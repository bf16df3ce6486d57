"""The settings of a session that every summarizer needs."""

from dataclasses import dataclass

from foldline_core.policy import Policy
from foldline_core.profiles import Profile

MEMORY_SHARE = 1.2
"""The size of a stored memory, relative to the policy's room.

It was set by hand, above 1 so that a read has lines to choose from. A larger memory makes every fold slower.
"""
MEMORY_TOKENS = (2_400, 24_000)
"""The lower and upper limits on that size, whatever the budget."""


@dataclass(frozen=True)
class Brief:
    """A session's policy and profile."""

    policy: Policy
    profile: Profile

    @property
    def ceiling(self) -> int:
        """The most tokens that the whole memory may take when rendered. A read cuts it further to fit."""
        least, most = MEMORY_TOKENS
        return max(least, min(most, int(self.policy.room() * MEMORY_SHARE)))
