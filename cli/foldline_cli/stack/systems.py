"""Which operating systems can run Foldline's servers."""

import os

from foldline_cli.errors import CommandError


def require_unix(command: str) -> None:
    if not hasattr(os, "killpg"):
        raise CommandError(
            f"`foldline {command}` does not run on Windows. Run it in WSL, or start Foldline with Docker Compose. "
            "The commands that only talk to a server work here."
        )
