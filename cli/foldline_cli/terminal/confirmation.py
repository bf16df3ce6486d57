"""Asking before something that cannot be undone."""

import sys
from typing import Annotated

import typer

from foldline_cli.errors import CommandError
from foldline_cli.terminal.display import harmless

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def confirm(action: str, *, yes: bool) -> None:
    """Return if the person agrees to the action, and otherwise end the command."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise CommandError("This cannot be undone, and there is no terminal to ask in. Add --yes.")
    typer.confirm(f"{harmless(action)}\nThis cannot be undone. Go on?", abort=True, err=True)
