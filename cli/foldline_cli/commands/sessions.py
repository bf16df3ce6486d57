from typing import TYPE_CHECKING, Annotated

import typer

from foldline_cli.terminal.display import AsJson, moment, print_json, print_table

if TYPE_CHECKING:
    from foldline.types import SessionInfo


def sessions(
    user: Annotated[str | None, typer.Option(help="Only those whose policy names this user.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="The most to list. [default: all]")] = None,
    as_json: AsJson = False,
) -> None:
    """List the sessions, in the order of their ids."""
    from foldline_cli.remote import connect

    with connect() as client:
        found = client.sessions(user=user, limit=limit)
    if as_json:
        print_json({"sessions": found})
    elif found:
        numbers = ("Turns", "Tokens", "Version", "Lag")
        rows = ((s.id, s.last_seq, s.tokens, s.version, s.lag.turns, work(s), moment(s.active_at)) for s in found)
        print_table(("Session", *numbers, "Work", "Active"), rows, right=numbers)
    else:
        typer.echo("This user has no sessions." if user else "There are no sessions yet.")


def work(info: "SessionInfo") -> str:
    """Describe the state of a session's background work in a word or two."""
    if info.held:
        return f"version {info.held} held"
    if info.rejected:
        return f"version {info.rejected} rejected"
    if info.last_error:
        return "failing"
    return "pending" if info.pending else "done"
