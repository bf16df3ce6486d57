"""What one call to a model cost."""

from msgspec import Struct

from foldline_core.runtime.settings import TierName


class Spend(Struct, frozen=True):
    tier: TierName
    model: str
    input_tokens: int
    output_tokens: int
    failed: bool = False
    """The call gave no answer, or one that was rejected. Its tokens, if any, were paid for all the same."""
