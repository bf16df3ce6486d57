"""Describes, for `up` and `check`, where each model tier sends turns and which key it uses."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from foldline_core.runtime.settings import Settings, Tier


def destination(tier: "Tier") -> str:
    key = f"the key in {tier.key_variable}" if tier.key_variable else "no key"
    return f"{tier.model} at {tier.server}, with {key}"


def warnings(settings: "Settings") -> Iterator[str]:
    """Warn of settings that may send a key or a conversation to a server that the operator did not intend."""
    from foldline_core.runtime.settings import OPENAI_URL

    def is_openai(tier: "Tier") -> bool:
        return tier.server.rstrip("/") == OPENAI_URL

    fast = settings.tier("fast")
    strong = settings.tier("strong") if settings.strong_model else None
    for tier in filter(None, (fast, strong)):
        is_elsewhere = tier.has_own_url and tier.base_url != settings.openai_base_url and not is_openai(tier)
        if is_elsewhere and tier.key_variable == "OPENAI_API_KEY":
            yield (
                f"OPENAI_API_KEY is sent to the {tier.name} tier's own server, {tier.server}."
                f" To send another key, set FOLDLINE_{tier.name.upper()}_API_KEY."
            )
    if fast and strong and is_openai(strong) and not is_openai(fast):
        yield (
            f"The strong tier sends turns to OpenAI, while the fast tier uses {fast.server}."
            " If that is not meant, set FOLDLINE_STRONG_BASE_URL."
        )
