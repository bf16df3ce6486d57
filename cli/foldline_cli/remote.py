"""The API as the client-side commands see it: at FOLDLINE_URL, with FOLDLINE_API_KEY."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from foldline import Foldline, FoldlineError
from foldline._wire import segment
from foldline_cli.errors import CommandError

TIMEOUT_SECONDS = 120


@contextmanager
def told() -> Iterator[None]:
    """The client's errors, as a command tells them."""
    try:
        yield
    except FoldlineError as error:
        hint = " The command takes its key from FOLDLINE_API_KEY." if error.status == 401 else ""
        raise CommandError(f"{error}{hint}" if error.status else error.detail) from error


@contextmanager
def connect() -> Iterator[Foldline]:
    with told(), Foldline(timeout=TIMEOUT_SECONDS) as client:
        yield client


def session_path(session: str) -> str:
    """For `Foldline.request`."""
    with told():
        return f"/v1/sessions/{segment('The session id', session)}"


class Remote:
    def __init__(self) -> None:
        with told():
            self._client = Foldline(timeout=TIMEOUT_SECONDS)

    def get(self, path: str, **params: str | int | None) -> Any:
        with told():
            return self._client.request("GET", path, params=params)

    def post(self, path: str, body: bytes) -> Any:
        """`body` is JSON, and must be safe to send twice."""
        with told():
            return self._client.request("POST", path, body=body, repeatable=True)
