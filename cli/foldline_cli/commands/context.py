import json
import re
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from foldline_core.messages import Call, Format, Media, Message, Opaque, Reasoning, Result, Text

# All control characters but tab and line ends: a turn must not be able to drive the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


def context(
    session: Annotated[str, typer.Argument(metavar="ID", help="The session to read.")],
    budget: Annotated[int | None, typer.Option(help="In tokens. [default: the session's]")] = None,
    query: Annotated[str | None, typer.Option(help="Also recall the old turns that bear on this.")] = None,
    format: Annotated[Format | None, typer.Option(help="The messages' format. [default: the session's]")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the API's answer.")] = False,
) -> None:
    """Print the context that a session's agent would get now."""
    from foldline_cli.remote import Remote, session_path

    answer = Remote().get(f"{session_path(session)}/context", budget=budget, query=query, format=format)
    if as_json:
        typer.echo(json.dumps(answer, ensure_ascii=False, indent=2))
        return
    from foldline_core.formats import read, read_system

    served: Format = answer["format"]
    system = read_system(answer["system"], served) if answer.get("system") else []
    for message in (read(raw, served) for raw in [*system, *answer["messages"]]):
        typer.secho(f"[{message.role}]", bold=True)
        typer.echo(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], "\n".join(_lines(message))) + "\n")
    typer.secho(_footer(answer), dim=True)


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


def _footer(answer: dict[str, Any]) -> str:
    spans = ", ".join(
        f"{span['from']}{'' if span['from'] == span['to'] else '-' + str(span['to'])} {span['as']}"
        for span in answer["coverage"]
    )
    summary = f"summary version {answer['version']}" if answer["version"] else "no summary"
    return f"{answer['tokens']:,} of {answer['budget']:,} tokens; {summary}; turns: {spans or 'none'}"
