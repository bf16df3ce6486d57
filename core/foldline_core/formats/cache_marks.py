"""Anthropic's `cache_control` marks: ours and the caller's, within the API's limit."""

from collections.abc import Sequence

from foldline_core.formats.values import text_at
from foldline_core.messages import Raw

MAX_MARKS = 4


def place_marks(system: list[Raw], messages: list[Raw], ours: Sequence[Raw]) -> None:
    """Marks `ours`, in place. Any room left goes to the caller's marks: the system prompt's, then the newest."""
    blocks = list(system)
    for message in messages:
        for block in message["content"] if isinstance(message.get("content"), list) else ():
            if block["type"] == "tool_result" and isinstance(block.get("content"), list):
                blocks += block["content"]
            blocks.append(block)
    theirs = [block for block in [*reversed(system), *reversed(blocks)] if block.get("cache_control")]
    ranked = {id(block): block for block in [*reversed(ours), *theirs]}
    kept = set(list(ranked)[:MAX_MARKS])
    long_lived = False
    for block in reversed(blocks):
        if id(block) in kept:
            mark = block.get("cache_control") or {"type": "ephemeral"}
            # The API refuses a one-hour mark after a five-minute one.
            long_lived = long_lived or text_at(mark, "ttl") == "1h"
            block["cache_control"] = mark | {"ttl": "1h"} if long_lived else mark
        elif block.get("cache_control"):
            del block["cache_control"]
