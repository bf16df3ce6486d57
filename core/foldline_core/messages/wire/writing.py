"""What all writers share: their output, and the changes that a message needs to cross into another format."""

import re
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from foldline_core.messages.view import Format, Media, Message, Opaque, Part, Raw, Text
from foldline_core.messages.wire.media import placeholder

KIND_FIELD = "foldline_kind"
"""On a user message: `output` if a tool wrote it, `request` if a person did. Without it, the text decides."""
OWN_FIELDS = ("created_at", "pin", KIND_FIELD)
TOOL_NAME_CHARS = 64

_NOT_IN_NAME = re.compile(r"[^A-Za-z0-9_-]")


class Written(Struct):
    """A request's messages. They share unchanged values with the messages given, so treat them as read-only."""

    messages: list[Raw] = []
    system: str | list[Raw] | None = None
    """Anthropic's top-level system prompt; None in the other formats."""
    added: list[str] = []
    """Text that the writer put in. Each costs its count plus `FRAMING_TOKENS` on top of the messages' own tokens."""

    def add(self, text: str) -> str:
        self.added.append(text)
        return text


def native(message: Message, format: Format) -> Raw | None:
    return message.raw if message.format == format else None


def join_calls(messages: Sequence[Message], format: Format) -> list[Message]:
    """Gathers foreign assistant messages, from the first that calls a tool, into the last. Indexes stay as they are."""
    joined = list(messages)
    held: list[Part] = []
    for index, message in enumerate(messages):
        if message.role != "assistant" or message.format == format or not (held or message.calls):
            continue
        held += message.parts
        following = messages[index + 1] if index + 1 < len(messages) else None
        if following and following.role == "assistant" and following.format != format:
            joined[index] = Message("assistant", ())
        else:
            joined[index], held = Message("assistant", tuple(held), message.name), []
    return joined


def content_blocks(parts: Iterable[Part], text_type: str, carry: Callable[[Media], Raw | None] | None) -> list[Raw]:
    """Blocks for all but calls, results and reasoning. Media that `carry` has no block for becomes a placeholder."""
    blocks: list[Raw] = []
    for part in parts:
        if isinstance(part, Text | Opaque) and part.text:
            blocks.append({"type": text_type, "text": part.text})
        elif isinstance(part, Media):
            blocks.append((carry and carry(part)) or {"type": text_type, "text": placeholder(part)})
    return blocks


def plain(blocks: list[Raw]) -> str | list[Raw]:
    """Content as a string where that loses nothing."""
    if len(blocks) == 1 and "text" in blocks[0]:
        return str(blocks[0]["text"])
    return blocks or ""


def is_user_turn(message: Message) -> bool:
    """Such a message is served even if it is blank, or the request would seem to end with the reply before it."""
    return message.role == "user" and bool(message.parts)


def with_speaker(message: Message, written: Written) -> tuple[Part, ...]:
    """The parts, after the speaker's name, for the formats that have no field for it."""
    if not (message.name and message.text):
        return message.parts
    return (Text(message.name + written.add(":")), *message.parts)


def safe_name(name: str) -> str:
    """In the alphabet that every provider takes for tool names and call ids."""
    return _NOT_IN_NAME.sub("_", name)


def tool_name(name: str, written: Written) -> str:
    safe = safe_name(name[:TOOL_NAME_CHARS]) or "tool"
    return name if safe == name else written.add(safe)
