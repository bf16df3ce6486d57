from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from foldline_cli.display import AsJson, harmless, print_json, span
from foldline_core.messages import Call, Format, Media, Message, Opaque, Raw, Reasoning, Result, Text

if TYPE_CHECKING:
    from foldline.types import Context


def context(
    session: Annotated[str, typer.Argument(metavar="ID", help="The session to read.")],
    budget: Annotated[int | None, typer.Option(help="In tokens. [default: the session's]")] = None,
    query: Annotated[str | None, typer.Option(help="Also recall the old turns that bear on this.")] = None,
    format: Annotated[Format | None, typer.Option(help="The messages' format. [default: the session's]")] = None,
    as_json: AsJson = False,
) -> None:
    """Print the context that a session's agent would get now."""
    from foldline_cli.remote import connect

    with connect() as client:
        served = client.session(session, format=format).context(budget=budget, query=query)
    if as_json:
        print_json(served)
    else:
        typer.echo(harmless(as_text(served)))


def as_text(served: "Context") -> str:
    from foldline_core.formats import read_system

    system = read_system(served.system, served.format) if served.system else []
    return "\n\n".join([*(message_text(raw, served.format) for raw in [*system, *served.messages]), _footer(served)])


def message_text(raw: Raw, format: Format) -> str:
    from foldline_core.formats import read

    message = read(raw, format)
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
