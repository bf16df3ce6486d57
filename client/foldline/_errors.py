"""The one family of errors that the client raises."""

from typing import Any


class FoldlineError(Exception):
    """`code` is stable, and `detail` names the cause and the remedy.

    `status` is None when no answer came. `extra` holds the problem's other fields, such as `min_budget`.
    """

    def __init__(self, code: str, detail: str, status: int | None = None, extra: dict[str, Any] | None = None) -> None:
        super().__init__(code, detail, status, extra)
        self.code, self.detail, self.status, self.extra = code, detail, status, extra or {}

    def __str__(self) -> str:
        return f"{self.detail} ({self.code})"


class NotFoundError(FoldlineError):
    """There is no such session, turn, version or pin."""


class ConflictError(FoldlineError):
    """The request contradicts what is stored."""


class UnavailableError(FoldlineError):
    """Foldline is unreachable, overloaded or failing, and retries did not help. The same call may work later."""
