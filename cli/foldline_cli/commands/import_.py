import re
import sys
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from foldline_cli import transcript
from foldline_cli.errors import CommandError
from foldline_core.messages import Format


def import_(
    session: Annotated[str, typer.Option(metavar="ID", help="The session to fill.")],
    file: Annotated[
        Path | None, typer.Argument(help='A JSON list, {"messages": ...} or JSON Lines; - is standard input.')
    ] = None,
    format: Annotated[Format | None, typer.Option(help="The messages' format. [default: openai]")] = None,
    example: Annotated[bool, typer.Option("--example", help="Import the example conversation, not a file.")] = False,
) -> None:
    """Post a conversation from a file. Running it again posts only what is new."""
    from rich.console import Console
    from rich.progress import Progress

    from foldline_cli.remote import Remote, session_path

    if example == (file is not None):
        raise CommandError("Give either a FILE or --example.")
    conversation = transcript.parse(*_read(file))
    remote, path, total = Remote(), session_path(session), len(conversation.messages)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Importing", total=total)
        for batch in transcript.batches(conversation, format or conversation.format or "openai"):
            try:
                remote.post(f"{path}/turns", batch.body)
            except CommandError as error:
                raise CommandError(_in_terms_of_the_file(str(error), batch.start - 1)) from error
            progress.advance(bar, batch.size)
    typer.echo(f"Session {session} holds the {total:,} message{'s' * (total != 1)} of the conversation.")


def _read(file: Path | None) -> tuple[bytes, str]:
    if file is None:
        return (files("foldline_cli") / "example.json").read_bytes(), "The example"
    if str(file) == "-":
        return sys.stdin.buffer.read(), "Standard input"
    try:
        return file.read_bytes(), str(file)
    except OSError as error:
        raise CommandError(f"Cannot read {file}: {error.strerror}.") from error


def _in_terms_of_the_file(problem: str, stored: int) -> str:
    """The API counts messages from the start of a request, and the reader from the start of the file."""
    if not stored:
        return problem
    problem = re.sub(r"messages\[(\d+)\]", lambda found: f"messages[{int(found[1]) + stored}]", problem)
    return f"{problem} The first {stored:,} messages are stored; the same command goes on from there."
