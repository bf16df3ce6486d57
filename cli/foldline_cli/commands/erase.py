from typing import Annotated

import typer

from foldline_cli.errors import CommandError
from foldline_cli.terminal.confirmation import Yes, confirm
from foldline_cli.terminal.contexts import message_text
from foldline_cli.terminal.display import harmless

SHOWN_CHARS = 500


def erase(
    id: Annotated[str, typer.Argument(metavar="ID", help="The session, or with --user the user.")],
    turn: Annotated[int | None, typer.Option(min=1, metavar="N", help="Erase this turn of the session.")] = None,
    user: Annotated[bool, typer.Option("--user", help="ID names a user: delete all of their sessions.")] = False,
    yes: Yes = False,
) -> None:
    """Erase one turn everywhere, or one user with their sub-agents' sessions."""
    if user == (turn is not None):
        raise CommandError("Give either --turn N or --user.")
    typer.echo(harmless(_erase_turn(id, turn, yes) if turn else _erase_user(id, yes)))


def _erase_turn(id: str, seq: int, yes: bool) -> str:
    from foldline_cli.remote import connect

    with connect() as client:
        session = client.session(id)
        for turn in session.turns(seq, seq):
            shown = message_text(turn.message, turn.format)[:SHOWN_CHARS]
            confirm(f"Erase turn {seq}, with any pin that repeats it:\n{shown}", yes=yes)
        erased = session.erase(seq)
    lines = [f"Turn {seq} is erased."]
    if erased.removed_pins:
        lines.append(f"These pins held its words, and are removed: {', '.join(erased.removed_pins)}.")
    if erased.repeated_in:
        others = ", ".join(map(str, erased.repeated_in))
        lines.append(f"These turns repeat a secret or an identifier of it, and are not erased: {others}.")
    return "\n".join(lines)


def _erase_user(user: str, yes: bool) -> str:
    from foldline_cli.remote import connect

    with connect() as client:
        confirm(f"Delete every session of the user {user}, and of their sub-agents.", yes=yes)
        removed = client.erase_user(user)
    if not removed:
        return f"The user {user} has no sessions."
    return f"The user {user} is erased, with {removed:,} session{'s' * (removed != 1)}."
