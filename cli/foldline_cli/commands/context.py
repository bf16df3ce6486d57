from typing import Annotated

import typer

from foldline_cli.terminal.contexts import as_text
from foldline_cli.terminal.display import AsJson, harmless, print_json
from foldline_core.messages.view import Format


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
