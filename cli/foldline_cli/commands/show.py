from typing import Annotated

import typer

from foldline_cli.commands.sessions import work
from foldline_cli.errors import CommandError
from foldline_cli.terminal.contexts import message_text
from foldline_cli.terminal.display import AsJson, harmless, moment, print_json, print_table, span


def show(
    session: Annotated[str, typer.Argument(metavar="ID", help="The session to show.")],
    turn: Annotated[int | None, typer.Option(min=1, metavar="N", help="Print this turn's original instead.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show a session's state, topics, pins and latest summary."""
    if turn:
        _show_turn(session, turn, as_json)
    else:
        _show_session(session, as_json)


def _show_session(session: str, as_json: bool) -> None:
    from foldline_cli.remote import connect

    with connect() as client:
        remote = client.session(session)
        info, topics, pins = remote.info(), remote.topics(), remote.pins()
        summary = remote.summary(info.version) if info.version else None
    if as_json:
        print_json({"session": info, "topics": topics, "pins": pins, "summary": summary})
        return

    memory = f"version {summary.version} by {summary.author}, through turn {summary.through_seq:,}" if summary else ""
    facts = {
        "Session": info.id,
        "User": info.policy.get("user"),
        "Turns": f"{info.last_seq:,} ({info.tokens:,} tokens), last active {moment(info.active_at)}",
        "Budget": f"{info.policy['budget']:,} tokens",
        "Memory": memory or "none yet",
        "Work": work(info) + (f", {info.lag.turns:,} turns behind" if info.lag.turns else ""),
        "Last error": info.last_error,
    }
    print_table(("", ""), ((name, value) for name, value in facts.items() if value))
    if topics:
        typer.echo()
        rows = ((span(topic.first, topic.last), topic.title + " (open)" * topic.open) for topic in topics)
        print_table(("Turns", "Topic"), rows)
    if pins:
        typer.echo()
        print_table(("Pin", "Origin", "Text"), ((pin.id, pin.origin, pin.text) for pin in pins))
    if summary:
        typer.echo("\n" + harmless(summary.text))


def _show_turn(session: str, seq: int, as_json: bool) -> None:
    from foldline_cli.remote import connect

    with connect() as client:
        found = client.session(session).turns(seq, seq)
    if not found:
        raise CommandError(f"The session has no turn {seq}.")
    if as_json:
        print_json(found[0])
    else:
        typer.echo(harmless(message_text(found[0].message, found[0].format)))
