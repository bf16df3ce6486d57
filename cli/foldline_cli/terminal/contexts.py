"""Renders a context, or one message, as plain text."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from foldline_cli.terminal.display import span
from foldline_core.messages.view import Call, Format, Media, Message, Opaque, Raw, Reasoning, Result, Text

if TYPE_CHECKING:
    from foldline.types import Context


def as_text(served: "Context") -> str:
    from foldline_core.messages.validation import read_system

    system = read_system(served.system, served.format) if served.system else []
    return "\n\n".join([*(message_text(raw, served.format) for raw in [*system, *served.messages]), _footer(served)])


def message_text(raw: Raw, format: Format) -> str:
    from foldline_core.messages.conversion import read_message

    message = read_message(raw, format)
    return "\n".join([f"[{message.role}]", *_lines(message)])


def _lines(message: Message) -> Iterator[str]:
    for part in message.parts:
        match part:
            case Text() | Result():
                yield part.text
            case Call():
                yield f"-> {part.name}({part.arguments})"
            case Media():
                yield f"({part.kind})"
            case Reasoning():
                yield f"(thinking) {part.text}"
            case Opaque():
                yield "(a block for the provider only)"


def _footer(served: "Context") -> str:
    spans = ", ".join(f"{span(covered.first, covered.last)} {covered.fate}" for covered in served.coverage)
    summary = f"summary version {served.version}" if served.version else "no summary"
    return f"{served.tokens:,} of {served.budget:,} tokens; {summary}; turns: {spans or 'none'}"
