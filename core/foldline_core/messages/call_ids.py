"""Gives tool calls ids that the provider accepts.

A new id depends only on the messages before it, so it stays the same as the conversation grows, and the prompt cache
holds.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from copy import deepcopy

from msgspec.structs import replace

from foldline_core.messages.codec import Codec
from foldline_core.messages.view import Call, Format, Message, Part, Raw, Result
from foldline_core.messages.wire.blocks import at
from foldline_core.messages.wire.writing import native, safe_name

# Chat Completions has the lowest limit on an id. A repeated id is cut to the stem, to leave room for a suffix.
MAX_ID_CHARS = 40
STEM_CHARS = 32


def with_valid_ids(messages: Sequence[Message], format: Format, codec: Codec) -> tuple[list[Message], frozenset[str]]:
    """Rename the calls, and their results, whose ids the provider would refuse. Also returns the ids in use.

    Anthropic allows each id only once in a request. The other providers refuse a repeat only within one group.
    """
    taken: set[str] = set()
    repeats: Counter[str] = Counter()
    waiting: defaultdict[str, deque[str]] = defaultdict(deque)
    in_group: set[str] = set()
    renamed = []
    for message in messages:
        if message.role != "assistant":
            in_group.clear()
        raw = native(message, format)
        parts: list[Part] = []
        for part in message.parts:
            if isinstance(part, Call):
                new = _acceptable(part.id, codec, posted_here=raw is not None)
                stem = new[:STEM_CHARS]
                in_use = new in (in_group if raw is not None and not codec.has_strict_call_ids else taken)
                while in_use and not (raw is not None and codec.may_repeat_call_ids):
                    repeats[stem] += 1
                    new = f"{stem}_{repeats[stem] + 1}"
                    in_use = new in taken
                taken.add(new)
                waiting[part.id].append(new)
                in_group.add(new)
                part = part if new == part.id else replace(part, id=new)
            elif isinstance(part, Result) and waiting.get(part.call_id):
                new = waiting[part.call_id].popleft()
                part = part if new == part.call_id else replace(part, call_id=new)
            parts.append(part)
        if tuple(parts) != message.parts:
            message = replace(message, parts=tuple(parts), raw=raw and _renamed(raw, codec, parts))
        renamed.append(message)
    return renamed, frozenset(taken)


def _acceptable(call_id: str, codec: Codec, *, posted_here: bool) -> str:
    if not posted_here:
        return safe_name(call_id[:MAX_ID_CHARS]) or "call"
    return (safe_name(call_id) if codec.has_strict_call_ids else call_id) or "call"


def _renamed(raw: Raw, codec: Codec, parts: list[Part]) -> Raw:
    raw = deepcopy(raw)
    for located, part in zip(codec.locate_parts(raw), parts, strict=True):
        if isinstance(part, Call | Result) and part != located.part:
            codec.with_call_id(at(raw, located.path), part.id if isinstance(part, Call) else part.call_id)
    return raw
