"""The errors that the API reports to its callers."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class FoldlineError(Exception):
    """An error with a stable `code`, a `detail` that names the cause and the remedy, and `extra` response fields."""

    status = 422
    headers: Mapping[str, str] | None = None

    def __init__(self, code: str, detail: str, **extra: Any) -> None:
        super().__init__(detail)
        self.code, self.detail, self.extra = code, detail, extra


class InvalidError(FoldlineError):
    status = 422


class NotFoundError(FoldlineError):
    status = 404


class ConflictError(FoldlineError):
    status = 409


class TooLargeError(FoldlineError):
    status = 413


class RefusedError(FoldlineError):
    """A request that is turned away before any route sees it."""

    def __init__(self, status: int, code: str, detail: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(code, detail)
        self.status, self.headers = status, headers


class Failure(NamedTuple):
    """A failure of background work, which a session shows as its `last_error`."""

    source: str
    """A job's kind, a tier's name, or `cap`. The failure is cleared when this source next succeeds."""
    text: str
