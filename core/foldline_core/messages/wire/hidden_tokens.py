"""What a provider bills in a raw message beyond the text of its parts."""

from typing import NamedTuple

from foldline_core.messages.view import Raw
from foldline_core.messages.wire.blocks import SEALED_KEYS, TEXT_TYPES, THOUGHT_KEYS
from foldline_core.messages.wire.json_values import levels, text_at

# Base64 holds 3 bytes in 4 characters, and a token is a little under 4 bytes.
SEALED_CHARS_PER_TOKEN = 5

_JOINED_TYPES = (*TEXT_TYPES, "summary_text", "reasoning_text")
_SEALED_DATA_TYPES = ("redacted_thinking", "reasoning.encrypted")


class HiddenTokens(NamedTuple):
    sealed_tokens: int
    """An estimate for encrypted reasoning and search results, from their length."""
    joints: int
    """The number of boundaries between text blocks that were read as one text. Each costs framing tokens."""


def thought_tokens(raw: Raw) -> int:
    """Estimate the tokens of the thoughts that a reply's Gemini signatures stand for."""
    blocks = (value for level in levels(raw) for value in level if isinstance(value, dict))
    return (
        sum(len(text_at(block, key)) for block in blocks for key in THOUGHT_KEYS if key in block)
        // SEALED_CHARS_PER_TOKEN
    )


def hidden_tokens(raw: Raw) -> HiddenTokens:
    sealed = joints = 0
    for level in levels(raw):
        for value in level:
            if isinstance(value, list):
                joints += max(0, sum(text_at(block, "type") in _JOINED_TYPES for block in value) - 1)
            else:
                keys = ("data",) if value.get("type") in _SEALED_DATA_TYPES else SEALED_KEYS
                sealed += sum(len(text_at(value, key)) for key in keys)
    return HiddenTokens(sealed // SEALED_CHARS_PER_TOKEN, joints)
