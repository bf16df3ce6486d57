"""Validates posted messages.

Unknown fields and blocks are allowed, but those that Foldline reads must be well formed.
"""

from collections.abc import Iterable
from datetime import datetime
from types import NoneType
from typing import Any

from foldline_core.errors import InvalidError
from foldline_core.messages.codec import Mismatch
from foldline_core.messages.conversion import read_message
from foldline_core.messages.formats import CODECS
from foldline_core.messages.view import Format, Raw
from foldline_core.messages.wire.checks import Node
from foldline_core.messages.wire.json_values import MAX_DEPTH, too_deep
from foldline_core.messages.wire.writing import KIND_FIELD


def validate_message(raw: object, format: Format, where: str) -> None:
    """Raises InvalidError, with the code `wrong_format` or `invalid_message`, naming `where` and the field."""
    message = Node(raw, where).must_be(dict)
    if too_deep(raw):
        message.fail(f"is nested more than {MAX_DEPTH} levels deep; send such data as JSON text")
    if other := _other_format(message.value, format):
        right, sign = other
        detail = (
            f'{where} has {sign}, so it is in the "{right}" format, not "{format}". Post it with "format": "{right}".'
        )
        raise InvalidError("wrong_format", detail, format=right)
    message.field("pin", bool, NoneType)
    created_at = message.field("created_at", str, NoneType)
    if created_at.value is not None:
        try:
            datetime.fromisoformat(created_at.value)
        except ValueError:
            created_at.fail("must be an ISO 8601 time, such as 2025-03-01T09:30:00Z")
    CODECS[format].check(message)
    if message.value.get(KIND_FIELD) is not None:
        message.choice(KIND_FIELD, ("request", "output"))
        if read_message(message.value, format).role != "user":
            message.field(KIND_FIELD, str).fail("is for a user message with text; leave it out of any other")


def read_system(system: str | list[Any] | Raw, format: Format) -> list[Raw]:
    """Convert a POST's `system` field to system messages of `format`.

    It may be text, text blocks, messages, or an object with `parts`, as Gemini's `systemInstruction` is.
    """
    if isinstance(system, dict):
        system = list(Node(system, "system").field("parts", list).value)
    items = Node(system, "system").must_be(str, list)
    if not system:
        return []
    if isinstance(system, list) and all(isinstance(item, dict) and {"role", "data"} & item.keys() for item in system):
        for item in items:
            validate_message(item.value, format, item.where)
            if read_message(item.value, format).role != "system":
                item.fail("must be a system message; post the others in `messages`")
        return list(system)
    content: str | list[Raw] = system
    if isinstance(system, list):
        for block in items:
            if format != "gemini" or "type" in block.must_be(dict).value:
                block.must_be(dict).choice("type", ("text", "input_text"))
            block.field("text", str)
        content = [block | {"type": CODECS[format].text_block_type} for block in system]
    raw = CODECS[format].new_message("system", content)
    validate_message(raw, format, "system")
    return [raw]


def evident_format(raws: Iterable[Raw]) -> Format | None:
    """Return the format that these messages show a sign of, if any. Several formats have some of OpenAI's signs."""
    shown = [found.format for found in map(_format_by_sign, raws) if found]
    return next((format for format in shown if format != "openai"), None) or next(iter(shown), None)


def _other_format(raw: Raw, posted_as: Format) -> Mismatch | None:
    """Finds the format that a message is plainly in, if that is not the one that it was posted as."""
    found = _format_by_sign(raw) or CODECS[posted_as].mismatch(raw)
    return found if found and found.format != posted_as else None


def _format_by_sign(raw: Raw) -> Mismatch | None:
    # The formats that were added later have the more specific signs, so they are asked first.
    for format, codec in reversed(CODECS.items()):
        if sign := codec.message_sign(raw):
            return Mismatch(format, sign)
    content = raw.get("content")
    for block in content if "role" in raw and isinstance(content, list) else ():
        for format, codec in CODECS.items():
            if isinstance(block, dict) and codec.owns_block(block):
                return Mismatch(format, f'a block of type "{block["type"]}"')
    return None
