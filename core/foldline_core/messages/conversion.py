"""Converting between a provider's JSON and the typed view of a message."""

from collections.abc import Sequence
from operator import is_not

from foldline_core.messages.call_ids import with_valid_ids
from foldline_core.messages.formats import CODECS
from foldline_core.messages.view import Call, Format, Message, Part, Raw, Result, Role, Text
from foldline_core.messages.wire.writing import Written

_ROLES: dict[str, Role] = {"system": "system", "developer": "system", "assistant": "assistant"}


def read_message(raw: Raw, format: Format) -> Message:
    """Return the typed view of a validated message. The view holds `raw` itself, and not a copy."""
    codec = CODECS[format]
    parts = tuple([located.part for located in codec.locate_parts(raw)])
    role, name = codec.speaker(raw)
    return Message(role_of(parts, _ROLES.get(role, "user")), parts, name, format, raw)


def role_of(parts: Sequence[Part], posted: Role) -> Role:
    """Return a message's role. With results and no calls it is `tool`, or `user` if there is text too."""
    if any(isinstance(part, Result) for part in parts) and not any(isinstance(part, Call) for part in parts):
        return "user" if any(isinstance(part, Text) and part.text.strip() for part in parts) else "tool"
    return "user" if posted == "tool" else posted


def as_steps(message: Message) -> list[Message]:
    """Return the messages that a model is sent for this one. That is the message itself, in most formats."""
    steps = CODECS[message.format].steps(message.raw) if message.format and message.raw else None
    return [read_message(raw, message.format) for raw in steps] if message.format and steps is not None else [message]


def write_messages(messages: Sequence[Message], format: Format, *, cache_marks: Sequence[int] = ()) -> Written:
    """Write paired messages for a provider. Those posted in `format` change only where it would refuse them.

    `cache_marks` are indexes into `messages`. A format with cache marks puts one after each of them.
    """
    codec = CODECS[format]
    valid, call_ids = with_valid_ids(messages, format, codec)
    written = codec.write(valid, cache_marks)
    written.call_ids, written.renamed = call_ids, any(map(is_not, valid, messages))
    return written
