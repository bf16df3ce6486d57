"""Compares histories loosely, because a client does not send an old message exactly as it did the first time.

Cache marks move, signatures and reasoning are dropped, a text becomes a block, and old tool results are masked.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from foldline_core.messages.erasure import is_erased
from foldline_core.messages.formats.gemini import UNSIGNED
from foldline_core.messages.intake import comparable
from foldline_core.messages.view import Call, Media, Message, Opaque, Part, Role, Text
from foldline_core.messages.wire.blocks import SEALED_KEYS, THOUGHT_KEYS
from foldline_core.messages.wire.json_values import arguments_object, levels, text_at

DIGEST_BYTES = 16
SAME_PROMPT_SHARE = 0.5
"""Two system prompts are variants of one if at least this share of their words is in both. Set by hand."""
MASKED_CHARS = 100
"""A result that loses at least this many characters is taken to be masked, and not edited. Set by hand."""

_SEAL_KEYS = (*SEALED_KEYS, *THOUGHT_KEYS)
_DUMMY_SEALS = b"dummy"


class Likeness(NamedTuple):
    """What is compared of one message."""

    role: Role
    shape: bytes
    """A hash of its words, its calls and its number of results. It is empty for an erased message."""
    outputs: bytes
    """A hash of what its results hold."""
    output_chars: int
    seals: bytes = b""
    """A hash of its signatures and encrypted reasoning, if it has any."""


class Overlap(NamedTuple):
    length: int
    """How many of the first messages of two histories are the same."""
    unmasked: int
    """How many of those come before the first masked result."""


def likeness(message: Message) -> Likeness:
    if is_erased(message):
        return Likeness(message.role, b"", b"", 0)
    results = message.results
    shape = [message.role, len(results), *filter(None, (_said(part, message) for part in message.parts))]
    outputs = [text for result in results for text in (result.text, *(media.url for media in result.media))]
    return Likeness(
        message.role, _hash(shape), _hash(outputs) if results else b"", sum(map(len, outputs)), _seals(message)
    )


def _seals(message: Message) -> bytes:
    values = (value for level in levels(message.raw) for value in level) if message.role == "assistant" else ()
    seals = {text_at(value, key) for value in values for key in _SEAL_KEYS} - {""}
    if seals == {UNSIGNED}:
        return _DUMMY_SEALS
    return _hash(sorted(seals)) if seals else b""


def _said(part: Part, message: Message) -> object:
    match part:
        case Text():
            return part.text.strip()
        case Call():
            # Gemini's ids are optional, and its clients drop them.
            return [part.name, arguments_object(part.arguments), "" if message.format == "gemini" else part.id]
        case Media():
            return [part.kind, part.url, part.filename]
        case Opaque():
            # The part's text leaves out encrypted data, which is all that tells some items apart.
            return comparable(message.raw or {}) if len(message.parts) == 1 else part.text
    return None


def _hash(value: object) -> bytes:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).digest()[:DIGEST_BYTES]


def overlap(stored: Sequence[Likeness], sent: Sequence[Likeness], *, is_named: bool) -> Overlap:
    """Compare two histories from their start.

    A tool result that differs counts as masked if the conversation went on after it, and it has shrunk much or become
    a placeholder that stands for several results. Unless the client has named the session, it must also not be the
    newest that is stored, since two conversations that start alike may differ in nothing else.
    """
    length, masked = min(len(stored), len(sent)), list[int]()
    changed = [(at, old, new) for at, (old, new) in enumerate(zip(stored, sent, strict=False)) if old != new]
    replacements = Counter(
        new.outputs for _, old, new in changed if old.shape == new.shape and old.outputs != new.outputs
    )
    last_reply = _last_reply(sent if is_named else stored[: len(sent)])
    for index, old, new in changed:
        if not old.shape and old.role == new.role and index < len(sent) - 1:
            continue
        has_shrunk = old.output_chars - new.output_chars >= MASKED_CHARS
        is_masked = index < last_reply and (has_shrunk or replacements[new.outputs] > 1)
        if old.shape != new.shape or _is_resealed(old, new) or not (old.outputs == new.outputs or is_masked):
            length = index
            break
        if old.outputs != new.outputs:
            masked.append(index)
    return Overlap(length, min(masked, default=length))


def _is_resealed(old: Likeness, new: Likeness) -> bool:
    """Return whether the client has signed a message anew, as it may after a refusal. It may also just drop a seal."""
    return new.seals not in (b"", old.seals) and not (old.seals and new.seals == _DUMMY_SEALS)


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
