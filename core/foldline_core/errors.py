"""The one family of errors that a caller can cause or has to handle."""

from typing import Any


class FoldlineError(Exception):
    """`code` is stable; `detail` names the cause and the remedy; `extra` joins the problem document."""

    status = 422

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
