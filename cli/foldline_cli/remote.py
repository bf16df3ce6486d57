"""Connects the commands to the API at FOLDLINE_URL, with the key in FOLDLINE_API_KEY."""

from collections.abc import Iterator
from contextlib import contextmanager

from foldline import Foldline, FoldlineError
from foldline._transport import path_segment
from foldline_cli.errors import CommandError

TIMEOUT_SECONDS = 120


@contextmanager
def client_errors() -> Iterator[None]:
    """Turn the client's errors into a `CommandError`, so that they print as one line."""
    try:
        yield
    except FoldlineError as error:
        raise CommandError(describe(error)) from error


def describe(error: FoldlineError) -> str:
    """Return the error's message, followed by its code if it came from the server."""
    return str(error) if error.status else error.detail


@contextmanager
def connect() -> Iterator[Foldline]:
    with client_errors(), Foldline(timeout=TIMEOUT_SECONDS) as client:
        yield client


def session_path(session: str) -> str:
    """Return the session's escaped path, to pass to `Foldline.request`."""
    with client_errors():
        return f"/v1/sessions/{path_segment('The session id', session)}"
