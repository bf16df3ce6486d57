"""The API as the client-side commands see it: at FOLDLINE_URL, with FOLDLINE_API_KEY."""

from collections.abc import Iterator
from contextlib import contextmanager

from foldline import Foldline, FoldlineError
from foldline._transport import path_segment
from foldline_cli.errors import CommandError

TIMEOUT_SECONDS = 120


@contextmanager
def told() -> Iterator[None]:
    """The client's errors, as a command tells them."""
    try:
        yield
    except FoldlineError as error:
        raise CommandError(str(error) if error.status else error.detail) from error


@contextmanager
def connect() -> Iterator[Foldline]:
    with told(), Foldline(timeout=TIMEOUT_SECONDS) as client:
        yield client


def session_path(session: str) -> str:
    """For `Foldline.request`."""
    with told():
        return f"/v1/sessions/{path_segment('The session id', session)}"
