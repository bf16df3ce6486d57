"""What compression saved, against sending the whole history with and without a prompt cache."""

from collections.abc import Mapping
from typing import NamedTuple

from foldline_core.policy import Prices

PRICED_TOKENS = 1_000_000


class Read(NamedTuple):
    """One context that was served."""

    fold: int
    prompt: int
    prompt_tokens: int
    stable: int
    """The context's tokens without the recalled turns."""
    served: int
    full: int
    """What the whole history would have taken."""


class Readings(NamedTuple):
    """Token totals over all reads. A token counts as cached if it is in a prefix that the previous read also had."""

    reads: int = 0
    served: int = 0
    served_cached: int = 0
    full: int = 0
    full_cached: int = 0
    latest: Read | None = None

    def after(self, read: Read) -> "Readings":
        """Return the totals with one more read added."""
        served_cached = full_cached = 0
        if (before := self.latest) and before.prompt == read.prompt:
            served_cached = min(before.stable, read.stable) if before.fold == read.fold else read.prompt_tokens
            full_cached = min(before.full, read.full)
        return Readings(
            self.reads + 1,
            self.served + read.served,
            self.served_cached + served_cached,
            self.full + read.full,
            self.full_cached + full_cached,
            read,
        )


class TierSpend(NamedTuple):
    calls: int = 0
    failures: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


class Comparison(NamedTuple):
    full_history: float
    foldline: float
    """The cost of the served contexts plus the model spend."""


def tier_cost(tier: str, spend: TierSpend, prices: Prices) -> float:
    rates = (prices.fast_input, prices.fast_output) if tier == "fast" else (prices.strong_input, prices.strong_output)
    return (spend.input_tokens * rates[0] + spend.output_tokens * rates[1]) / PRICED_TOKENS


def compare(readings: Readings, spend: Mapping[str, TierSpend], prices: Prices, *, cached: bool) -> Comparison:
    def cost(tokens: int, hits: int) -> float:
        weighted = hits * prices.cache_read + (tokens - hits) * prices.cache_write if cached else tokens
        return weighted * prices.agent_input / PRICED_TOKENS

    models = sum(tier_cost(tier, amounts, prices) for tier, amounts in spend.items())
    return Comparison(cost(readings.full, readings.full_cached), cost(readings.served, readings.served_cached) + models)
