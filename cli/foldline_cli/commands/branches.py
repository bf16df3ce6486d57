from typing import Annotated

import typer

from foldline_cli.commands.memory import SessionId
from foldline_cli.terminal.display import AsJson, harmless, moment, print_json, print_table, span


def branches(session: SessionId, as_json: AsJson = False) -> None:
    """List the turns that were taken back from a session, and can still be restored."""
    from foldline_cli.remote import connect

    with connect() as client:
        found = client.session(session).branches()
    if as_json:
        print_json({"branches": found})
    elif found:
        rows = (
            (each.id, span(each.first_seq, each.last_seq), each.pins, moment(each.expires_at), each.opening)
            for each in found
        )
        print_table(("Branch", "Turns", "Pins", "Kept until", "Starts with"), rows, right=["Pins"])
    else:
        typer.echo("The session has no branches.")


def restore(
    session: SessionId,
    branch: Annotated[str, typer.Argument(metavar="BRANCH", help="The branch's id, from `foldline branches`.")],
) -> None:
    """Bring back a branch's turns, pins and memory. The turns in their place become a new branch."""
    from foldline_cli.remote import connect

    with connect() as client:
        info = client.session(session).restore(branch)
    typer.echo(harmless(f"Session {info.id} has {info.last_seq:,} turns again."))
