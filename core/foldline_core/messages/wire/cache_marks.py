"""The marks with which a request asks its provider to cache the prefix up to a message."""

from collections.abc import Collection, Sequence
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


def with_breakpoints(messages: Sequence[Raw], ends: Collection[int], text_type: str) -> list[Raw]:
    """Put an OpenAI breakpoint after the first `ends` messages. All content becomes blocks, so that it can move."""
    marked = []
    for end, raw in enumerate(messages, 1):
        key, blocks = _markable_blocks(raw, text_type)
        raw = raw | {key: blocks} if blocks else raw
        marked.append((end in ends and with_mark(raw, Mark(BREAKPOINT, {"mode": "explicit"}), text_type)) or raw)
    return marked


def _markable_blocks(raw: Raw, text_type: str) -> tuple[str, list[Raw]]:
    """Return the field that holds a message's content, and that content as new blocks if it can take a mark."""
    key = "output" if raw.get("type") in ("function_call_output", "custom_tool_call_output") else "content"
    content, role = raw.get(key), raw.get("role")
    # In the Responses format, only the caller's own input can be marked.
    is_output_item = text_type == "input_text" and key == "content" and role in (None, "assistant")
    if not content or is_output_item or role == "function":
        return key, []
    return key, list(content) if isinstance(content, list) else [{"type": text_type, "text": content}]


def with_mark(raw: Raw, mark: Mark, text_type: str) -> Raw | None:
    """Return a copy of the message with the mark on its last block, or None if it has no block that takes one."""
    if mark.on_message:
        return raw | {mark.key: mark.value}
    key, blocks = _markable_blocks(raw, text_type)
    for index in reversed(range(len(blocks))):
        if text_at(blocks[index], "type") not in (*THINKING_TYPES, "reasoning_text", "refusal"):
            blocks[index] = blocks[index] | {mark.key: mark.value}
            return raw | {key: blocks}
    return None
