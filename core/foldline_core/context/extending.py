"""Adds new turns to a context that was already built, at a cost that depends only on those turns.

Pairing and the writers look back no further than the last group. So that group is written alone, once without the new
turns and once with them, and the second result takes the place of the first at the context's end.
"""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from foldline_core.context.serve import Context, Costed, Span, Style, assemble, last_group
from foldline_core.messages.formats import CODECS
from foldline_core.messages.view import Opaque, user_text

_OPENING = Costed(user_text("-"), 0)
"""Stands for all the earlier messages, so that no writer treats the last group as the start of a conversation."""


class Extension(NamedTuple):
    context: Context
    kept: int
    """How many of the earlier context's first messages are unchanged."""


def extend(earlier: Context, new: Sequence[Costed], coverage: list[Span], style: Style) -> Extension | None:
    """Return what `serve` would give with the `new` messages, or None if they could change earlier ones."""
    tail = [*earlier.tail, *new]
    if not earlier.tail or any(_refers_back(costed, style) for costed in tail):
        return None
    before, after = (assemble([_OPENING, *costed], style, marks_at=()) for costed in (earlier.tail, tail))
    replaced = before.written.messages[1:]
    kept = len(earlier.messages) - len(replaced)
    if not replaced or earlier.messages[kept:] != replaced or after.written.renamed:
        return None
    calling = (costed.message for costed in new if costed.message.calls)
    is_strict = CODECS[style.format].has_strict_call_ids
    unique = (call.id for message in calling if is_strict or message.format != style.format for call in message.calls)
    if not earlier.call_ids.isdisjoint(unique):
        return None
    context = Context(
        messages=earlier.messages[:kept] + after.written.messages[1:],
        system=earlier.system,
        tokens=earlier.tokens + after.tokens - before.tokens,
        coverage=coverage,
        pending=after.pending,
        tail=last_group(tail),
        call_ids=earlier.call_ids | after.written.call_ids,
        media=earlier.media.plus(costed.message for costed in new),
    )
    return Extension(context, kept)


def _refers_back(costed: Costed, style: Style) -> bool:
    """Return whether writing this message depends on messages before its group, or changes them.

    A provider's own block may answer a call from any earlier reply, and a caller's cache mark may displace another.
    """
    if CODECS[style.format].cache_policy != "cache_control":
        return False
    message = costed.message
    has_own_blocks = any(isinstance(part, Opaque) for part in message.parts)
    return has_own_blocks or b'"cache_control"' in msgspec.json.encode(message.raw)
