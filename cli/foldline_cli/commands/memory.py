from typing import Annotated

import typer

from foldline_cli.terminal.confirmation import Yes, confirm
from foldline_cli.terminal.display import AsJson, harmless, print_json, print_table

SessionId = Annotated[str, typer.Argument(metavar="ID", help="The session.")]
Item = Annotated[str, typer.Argument(metavar="ITEM", help="The line's id, from `foldline memory`.")]


def memory(session: SessionId, as_json: AsJson = False) -> None:
    """List the lines of a session's memory, with the ids by which to correct them."""
    from foldline_cli.remote import connect

    with connect() as client:
        items = client.session(session).memory()
    if as_json:
        print_json({"items": items})
    elif items:
        rows = ((item.id, item.author, item.speaker or item.kind, item.text) for item in items)
        print_table(("Item", "Author", "From", "Text"), rows)
    else:
        typer.echo("Nothing has been summarized yet.")


def correct(
    session: SessionId, item: Item, text: Annotated[str, typer.Argument(metavar="TEXT", help="The new wording.")]
) -> None:
    """Reword a line of the memory. The old line never comes back."""
    from foldline_cli.remote import connect

    with connect() as client:
        line = client.session(session).correct(item, text)
    typer.echo(harmless(f"Line {line.id} now reads: {line.text}"))
    if line.warning:
        typer.echo(f"foldline: {line.warning}", err=True)


def strike(session: SessionId, item: Item, yes: Yes = False) -> None:
    """Remove a line from the memory for good. Its turn stays as it was posted."""
    from foldline_cli.remote import connect

    with connect() as client:
        remote = client.session(session)
        for line in remote.memory():
            if line.id == item:
                confirm(f"Strike this line: {line.text}", yes=yes)
        remote.strike(item)
    typer.echo(harmless(f"Line {item} is struck."))
