"""Converting between a provider's JSON and the typed view of a message."""

from collections.abc import Sequence

from foldline_core.messages.call_ids import with_valid_ids
from foldline_core.messages.formats import CODECS
from foldline_core.messages.view import Format, Message, Part, Raw, Result, Role, Text
from foldline_core.messages.wire.writing import Written

_ROLES: dict[str, Role] = {"system": "system", "developer": "system", "assistant": "assistant"}


def read_message(raw: Raw, format: Format) -> Message:
    """Return the typed view of a validated message. The view holds `raw` itself, and not a copy."""
    codec = CODECS[format]
    parts = tuple([located.part for located in codec.locate_parts(raw)])
    role, name = codec.speaker(raw)
    return Message(role_of(parts, _ROLES.get(role, "user")), parts, name, format, raw)


def role_of(parts: Sequence[Part], posted: Role) -> Role:
    """Return a message's role: `tool` if it has results and no text, and `user` if it has both."""
    if any(isinstance(part, Result) for part in parts):
        return "user" if any(isinstance(part, Text) and part.text.strip() for part in parts) else "tool"
    return "user" if posted == "tool" else posted


def write_messages(messages: Sequence[Message], format: Format, *, cache_marks: Sequence[int] = ()) -> Written:
    """Write paired messages for a provider. Those posted in `format` change only where it would refuse them.

    `cache_marks` are indexes into `messages`. The Anthropic writer puts a mark after each of the last four.
    """
    codec = CODECS[format]
    return codec.write(with_valid_ids(messages, format, codec), cache_marks)
