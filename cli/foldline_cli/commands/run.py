import os
import secrets
import shutil
import signal
import subprocess
from typing import TYPE_CHECKING, Annotated

import typer

from foldline_cli.errors import CommandError
from foldline_core.limits import MAX_BUDGET

if TYPE_CHECKING:
    from foldline_cli.launching.door import Tally
    from foldline_cli.launching.tools import Launch


def run(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="The tool, with its own arguments.")],
    budget: Annotated[
        int | None,
        typer.Option(min=1, max=MAX_BUDGET, help="The most tokens of history. [default: FOLDLINE_PROXY_BUDGET]"),
    ] = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="The session. [default: the tool's own]")] = None,
    user: Annotated[str | None, typer.Option(help="The `user` of the sessions.")] = None,
    upstream: Annotated[
        list[str] | None,
        typer.Option(metavar="PROVIDER=NAME", help="Send a provider's requests to this entry of FOLDLINE_UPSTREAMS."),
    ] = None,
) -> None:
    """Start codex, claude, opencode, gemini, aider or any command, pointed at the proxy, and print the saving."""
    from foldline_cli.launching.door import Tally, open_door
    from foldline_cli.launching.tools import Launch, chosen_upstreams, pointed_at, tool_name
    from foldline_cli.remote import connect

    program = shutil.which(command[0])
    if program is None:
        raise CommandError(f"There is no program {command[0]!r} on the PATH. Install it, or give its path.")
    upstreams, warnings = chosen_upstreams(upstream or (), os.environ)
    with connect() as client:
        client.request("GET", "/v1/sessions", params={"limit": 1})  # This fails now if the server or the key would.
        proxy_url = f"{client._transport.connection.url}/proxy"
    for warning in warnings:
        typer.echo(f"foldline: {warning}", err=True)
    if tool_name(command) == "aider":
        # aider sends no id and rewrites the start of its history, so that no prefix would match.
        session = session or f"aider-{secrets.token_hex(6)}"
    chosen = {"Key": os.environ.get("FOLDLINE_API_KEY"), "Budget": budget, "Session": session, "User": user}
    headers, tally = {f"X-Foldline-{name}": str(value).strip() for name, value in chosen.items() if value}, Tally()
    with open_door(proxy_url, headers, tally) as door:
        status = _wait_for(pointed_at(door, upstreams, Launch([program, *command[1:]], dict(os.environ))))
    for line in _report(tally):
        typer.echo(f"foldline: {line}", err=True)
    raise typer.Exit(status)


def _wait_for(launch: "Launch") -> int:
    """Run the tool to its end, and return its exit status as a shell would give it."""
    with subprocess.Popen(launch.command, env=launch.env) as tool:
        # The terminal sends Ctrl-C to the tool too, which may well go on after it.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda *_: tool.terminate())
        status = tool.wait()
    return 128 - status if status < 0 else status


def _report(tally: "Tally") -> list[str]:
    lines = [f"Requests that went on unchanged ({reason}): {count:,}." for reason, count in tally.bypassed.items()]
    if not tally.requests:
        return lines or ["No request for a model's reply came through the proxy."]
    ((main, _),) = tally.sessions.most_common(1)
    saved = 1 - tally.tokens / max(1, tally.full_tokens)
    sent = f"{tally.requests:,} request{'s' * (tally.requests != 1)} sent {tally.tokens:,} tokens"
    return [
        f"{sent} instead of {tally.full_tokens:,}, which saved {saved:z.0%}.",
        *lines,
        f"`foldline stats {main}` shows the saving with a prompt cache.",
    ]
