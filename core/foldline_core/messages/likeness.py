"""Compares histories loosely, because a client does not send an old message exactly as it did the first time.

Cache marks move, signatures and reasoning are dropped, a text becomes a block, and old tool results are masked.
"""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from foldline_core.messages.erasure import is_erased
from foldline_core.messages.intake import comparable
from foldline_core.messages.view import Call, Media, Message, Opaque, Part, Role, Text
from foldline_core.messages.wire.json_values import arguments_object

DIGEST_BYTES = 16
SAME_PROMPT_SHARE = 0.5
"""Two system prompts are variants of one if at least this share of their words is in both. Set by hand."""


class Likeness(NamedTuple):
    """What is compared of one message."""

    role: Role
    shape: bytes
    """A hash of its words, its calls and its number of results. It is empty for an erased message."""
    outputs: bytes
    """A hash of what its results hold."""
    output_chars: int


def likeness(message: Message) -> Likeness:
    if is_erased(message):
        return Likeness(message.role, b"", b"", 0)
    results = message.results
    shape = [message.role, len(results), *filter(None, (_said(part, message) for part in message.parts))]
    outputs = [text for result in results for text in (result.text, *(media.url for media in result.media))]
    return Likeness(message.role, _hash(shape), _hash(outputs) if results else b"", sum(map(len, outputs)))


def _said(part: Part, message: Message) -> object:
    match part:
        case Text():
            return part.text.strip()
        case Call():
            return [part.name, arguments_object(part.arguments)]
        case Media():
            return [part.kind, part.url, part.filename]
        case Opaque():
            # The part's text leaves out encrypted data, which is all that tells some items apart.
            return comparable(message.raw or {}) if len(message.parts) == 1 else part.text
    return None


def _hash(value: object) -> bytes:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).digest()[:DIGEST_BYTES]


def common_length(stored: Sequence[Likeness], sent: Sequence[Likeness], *, is_named: bool) -> int:
    """Return how many of the first messages are the same.

    A tool result that differs counts as masked if the conversation went on after it. Unless the client has named the
    session, it must also have become shorter and not be the newest that is stored, since two conversations that start
    alike may differ in nothing else.
    """
    last_reply = _last_reply(sent if is_named else stored[: len(sent)])
    for index, (old, new) in enumerate(zip(stored, sent, strict=False)):
        if old == new or (not old.shape and old.role == new.role and index < len(sent) - 1):
            continue
        is_masked = index < last_reply and (is_named or new.output_chars < old.output_chars)
        if old.shape != new.shape or not is_masked:
            return index
    return min(len(stored), len(sent))


def _last_reply(history: Sequence[Likeness]) -> int:
    return next((index for index in reversed(range(len(history))) if history[index].role == "assistant"), 0)


def replies(history: Sequence[Likeness]) -> int:
    """Count the replies, each of which may be several messages."""
    before = (None, *(each.role for each in history))
    return sum(each.role == "assistant" != role for role, each in zip(before, history, strict=False))


def is_same_prompt(one: str, other: str) -> bool:
    """Return whether two system prompts differ only in details, such as the date."""
    if one == other:
        return True
    words, others = set(one.split()), set(other.split())
    return len(words & others) >= SAME_PROMPT_SHARE * len(words | others)
