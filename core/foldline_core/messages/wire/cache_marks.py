"""The marks with which a request asks its provider to cache the prefix up to a message."""

from typing import Any, NamedTuple

from foldline_core.messages.view import Raw
from foldline_core.messages.wire.blocks import THINKING_TYPES
from foldline_core.messages.wire.json_values import text_at, without

BREAKPOINT = "prompt_cache_breakpoint"
MARK_KEYS = ("cache_control", BREAKPOINT)
BLOCK_KEYS = ("content", "output", "data")
"""Under these keys, a field with a mark's name is a mark. Elsewhere, as in a tool's input, it is users' data."""


class Mark(NamedTuple):
    key: str
    value: Any
    on_message: bool = False
    """Whether it stands on the message and not on one of its blocks, as some gateways want."""


def take_marks(raw: Raw) -> tuple[Raw, Mark | None]:
    """Return a copy of the message without its marks, and the last of them."""
    found: list[Mark] = []

    def unmarked(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(unmarked, value))
        if not isinstance(value, dict):
            return value
        inner = {key: unmarked(value[key]) for key in BLOCK_KEYS if isinstance(value.get(key), list)}
        found.extend(Mark(key, value[key], value is raw) for key in MARK_KEYS if value.get(key))
        return without(value, MARK_KEYS) | inner

    return unmarked(raw), found[-1] if found else None


def with_mark(raw: Raw, mark: Mark, text_type: str) -> Raw | None:
    """Return a copy of the message with the mark on its last block, or None if it has no block that takes one."""
    if mark.on_message:
        return raw | {mark.key: mark.value}
    key = "output" if "output" in raw else "content"
    content = raw.get(key)
    blocks = list(content) if isinstance(content, list) else [{"type": text_type, "text": content}] * bool(content)
    # In the Responses format, only the caller's own input can be marked.
    if text_type == "input_text" and raw.get("role", "user") == "assistant":
        return None
    for index in reversed(range(len(blocks))):
        if text_at(blocks[index], "type") not in (*THINKING_TYPES, "reasoning_text", "refusal"):
            blocks[index] = blocks[index] | {mark.key: mark.value}
            return raw | {key: blocks}
    return None
