"""The writers' common output type, and the helpers that convert a message from another format."""

import re
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from foldline_core.messages.view import Format, Media, Message, Opaque, Part, Raw, Text
from foldline_core.messages.wire.media import placeholder

KIND_FIELD = "foldline_kind"
"""On a user message: `output` if a tool wrote it, `request` if a person did. Without it, the text decides."""
ERASED_FIELD = "foldline_erased"
"""True on the placeholder of a message that was erased."""
OWN_FIELDS = ("created_at", "pin", KIND_FIELD, ERASED_FIELD)
TOOL_NAME_CHARS = 64
SYSTEM_LABEL = "[System message]"
NO_USER_TURN = "[No user message]"

_NOT_IN_NAME = re.compile(r"[^A-Za-z0-9_-]")


class Written(Struct):
    """A request's messages. They share unchanged values with the messages given, so treat them as read-only."""

    messages: list[Raw] = []
    system: str | list[Raw] | None = None
    """The top-level system prompt of Anthropic and Gemini. It is None in the other formats."""
    added: list[str] = []
    """The texts that the writer added. Each costs its own tokens plus `FRAMING_TOKENS`."""
    call_ids: frozenset[str] = frozenset()
    renamed: bool = False
    """Whether any call got a new id."""

    def add(self, text: str) -> str:
        self.added.append(text)
        return text


def native(message: Message, format: Format) -> Raw | None:
    """Return the message's JSON if it was posted in `format`, and otherwise None."""
    return message.raw if message.format == format else None


def join_calls(messages: Sequence[Message], format: Format) -> list[Message]:
    """Merge a reply that another format split over several messages, so that its calls come right before their results.

    Everything from the first call on moves into the reply's last message. The others are left empty, so that indexes do
    not change.
    """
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
    """Return blocks for the text and media parts. Media for which `carry` returns no block becomes a placeholder."""
    blocks: list[Raw] = []
    for part in parts:
        if isinstance(part, Text | Opaque) and part.text:
            blocks.append({"type": text_type, "text": part.text})
        elif isinstance(part, Media):
            blocks.append((carry and carry(part)) or {"type": text_type, "text": placeholder(part)})
    return blocks


def plain(blocks: list[Raw]) -> str | list[Raw]:
    """Return the content as a plain string if that loses nothing, and otherwise as blocks."""
    if len(blocks) == 1 and "text" in blocks[0]:
        return str(blocks[0]["text"])
    return blocks or ""


def is_user_turn(message: Message) -> bool:
    """Return whether this is a user's turn. Even a blank one is served, or the request would end with a reply."""
    return message.role == "user" and bool(message.parts)


def with_speaker(message: Message, written: Written) -> tuple[Part, ...]:
    """Return the parts with the speaker's name in front, for formats that have no field for a name."""
    if not (message.name and message.text):
        return message.parts
    return (Text(message.name + written.add(":")), *message.parts)


def safe_name(name: str) -> str:
    """Replace the characters that some provider refuses in tool names and call ids."""
    return _NOT_IN_NAME.sub("_", name)


def tool_name(name: str, written: Written) -> str:
    safe = safe_name(name[:TOOL_NAME_CHARS]) or "tool"
    return name if safe == name else written.add(safe)
