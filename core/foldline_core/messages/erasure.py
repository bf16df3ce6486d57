"""The placeholder that takes an erased message's place, and the fingerprint by which the message is known again."""

import hashlib

import msgspec

from foldline_core.language.secrets import ERASED
from foldline_core.messages.formats import CODECS
from foldline_core.messages.intake import comparable, kind_of
from foldline_core.messages.view import DEFAULT_FORMAT, Call, Message, Part, Raw, Result, Text
from foldline_core.messages.wire.writing import ERASED_FIELD, KIND_FIELD

FINGERPRINT_CHARS = 8
"""Enough to tell an erased message from another at the same place, and so short that many texts share each value."""


def fingerprint(raw: Raw) -> str:
    """Return a value that is the same for two messages if `same_message` says that they are."""
    return hashlib.sha256(msgspec.json.encode(comparable(raw), order="sorted")).hexdigest()[:FINGERPRINT_CHARS]


def is_erased(message: Message) -> bool:
    return bool(message.raw and message.raw.get(ERASED_FIELD))


def placeholder(message: Message) -> Raw:
    """Return a message in the same format that keeps only the role, the time, and the ids and names of tool calls.

    It is written afresh and not edited, since any field of the original could hold the text, even an unknown one.
    """
    codec = CODECS[message.format or DEFAULT_FORMAT]
    # A call whose result is in the same message needs no trace, since no other message refers to it.
    own = {result.call_id for result in message.results if message.role == "assistant"}
    calls = [Call(call.id, call.name, "{}") for call in message.calls if call.id not in own]
    results = [Result(result.call_id, ERASED) for result in message.results if result.call_id not in own]
    parts: list[Part] = [*results]
    if message.text:
        parts.append(Text(ERASED))
    if calls or results:
        # A writer may put a turn in front that its provider requires, so the placeholder is the last message.
        raw = codec.write([Message(message.role, (*parts, *calls))], ()).messages[-1]
    else:
        raw = codec.new_message(message.role, ERASED)
    if calls and "reasoning_content" in (message.raw or {}):
        raw["reasoning_content"] = ERASED  # DeepSeek refuses calls without it.
    if message.role == "user":
        raw[KIND_FIELD] = kind_of(message)
    if created_at := (message.raw or {}).get("created_at"):
        raw["created_at"] = created_at
    return raw | {ERASED_FIELD: True}
