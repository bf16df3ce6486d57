"""What each format's module provides, and reading and writing through it."""

from collections.abc import Sequence
from typing import Any, Protocol

from foldline_core.formats import anthropic, chat, langchain, responses
from foldline_core.formats.blocks import Slot
from foldline_core.formats.call_ids import with_valid_ids
from foldline_core.formats.crossing import Written
from foldline_core.messages import Call, Format, Message, Part, Raw, Result, Role, Text


class Dialect(Protocol):
    def speaker(self, raw: Raw, /) -> tuple[str, str]:
        """The role, in OpenAI's words, and the name."""

    def slots(self, raw: Raw, /) -> list[Slot]: ...

    def saying(self, role: str, content: Any, /) -> Raw:
        """A new message with the given content."""

    def with_arguments(self, call: Raw, arguments: str, /) -> Raw: ...

    def with_output(self, result: Raw, text: str, /) -> Raw: ...

    def settle(self, raw: Raw, changed: Sequence[Call], /) -> Raw:
        """Tidies an edited copy, which it may change in place."""

    def write(self, messages: Sequence[Message], cache_marks: Sequence[int], /) -> Written: ...


DIALECTS: dict[Format, Dialect] = {
    "openai": chat,
    "responses": responses,
    "anthropic": anthropic,
    "langchain": langchain,
}

_ROLES: dict[str, Role] = {"system": "system", "developer": "system", "assistant": "assistant"}


def read(raw: Raw, format: Format) -> Message:
    """The typed view of a message that `validate` accepted. It keeps `raw` itself, not a copy."""
    dialect = DIALECTS[format]
    parts = tuple([slot.part for slot in dialect.slots(raw)])
    role, name = dialect.speaker(raw)
    return Message(role_of(parts, _ROLES.get(role, "user")), parts, name, format, raw)


def role_of(parts: Sequence[Part], posted: Role) -> Role:
    if any(isinstance(part, Result) for part in parts):
        return "user" if any(isinstance(part, Text) and part.text.strip() for part in parts) else "tool"
    return "user" if posted == "tool" else posted


def write(messages: Sequence[Message], format: Format, *, cache_marks: Sequence[int] = ()) -> Written:
    """Paired messages as the provider takes them. Those posted in `format` change only where it would refuse them.

    `cache_marks` are indexes into `messages`; the Anthropic writer puts a mark after each of the last four.
    """
    dialect = DIALECTS[format]
    return dialect.write(with_valid_ids(messages, format, dialect.slots), cache_marks)
