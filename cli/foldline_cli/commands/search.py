from typing import Annotated

import typer

from foldline_cli.terminal.display import AsJson, print_json, print_table, span
from foldline_core.messages.view import Role

Day = Annotated[str | None, typer.Option(metavar="DATE", help="An ISO 8601 day or time, inclusive.")]


def search(
    id: Annotated[str, typer.Argument(metavar="ID", help="The session to search, or with --user the user.")],
    words: Annotated[list[str], typer.Argument(metavar="WORDS...", help="Keywords, an identifier or a question.")],
    user: Annotated[bool, typer.Option("--user", help="ID names a user: search all of their sessions.")] = False,
    role: Annotated[Role | None, typer.Option(case_sensitive=False, help="Only what this role said.")] = None,
    since: Day = None,
    until: Day = None,
    limit: Annotated[int, typer.Option(min=1, help="The most hits.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Find the turns that best match some words, including those that have been summarized."""
    from foldline.types import Hits, UserHit, UserHits
    from foldline_cli.remote import connect

    query = " ".join(words)
    found: Hits | UserHits
    with connect() as client:
        if user:
            found = client.search(query, user=id, limit=limit, role=role, since=since, until=until)
            missed = f"some turns in {len(found.incomplete):,} of the sessions" if found.incomplete else ""
        else:
            found = client.session(id).search(query, limit=limit, role=role, since=since, until=until)
            missed = ", ".join(f"turns {span(gap.first, gap.last)}" for gap in found.unsearched)
    if as_json:
        print_json(found)
        return
    rows = [
        (
            *([hit.session] if isinstance(hit, UserHit) else []),
            *(str(hit.seq), hit.speaker or hit.role, hit.said_at.date().isoformat(), hit.text),
        )
        for hit in found.hits
    ]
    if rows:
        print_table([*(["Session"] if user else []), "Turn", "From", "Date", "Text"], rows, right=["Turn"])
    else:
        typer.echo("Nothing matches.")
    if missed:
        typer.echo(f"Not searched: {missed}.", err=True)
