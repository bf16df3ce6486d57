"""The exceptions that the client raises."""

from typing import Any


class FoldlineError(Exception):
    """The base class of the client's exceptions.

    `code` is a stable identifier for programs to test. `detail` tells a person the cause and the remedy. `status` is
    the HTTP status, or None if the error did not come from a response. `extra` holds the other fields of the server's
    problem document, such as `min_budget`, or the `index` of the message at fault.
    """

    def __init__(self, code: str, detail: str, status: int | None = None, extra: dict[str, Any] | None = None) -> None:
        super().__init__(code, detail, status, extra)
        self.code, self.detail, self.status, self.extra = code, detail, status, extra or {}

    def __str__(self) -> str:
        return f"{self.detail} ({self.code})"


class NotFoundError(FoldlineError):
    """There is no such session, turn, version, pin, branch or line of the memory."""


class ConflictError(FoldlineError):
    """The request conflicts with what the session already holds."""


class UnavailableError(FoldlineError):
    """Foldline is unreachable, overloaded or failing, and retries did not help. The same call may work later."""
