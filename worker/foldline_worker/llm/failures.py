"""The ways in which a model call fails.

The messages reach the logs and a session's `last_error`, so they must never quote a model or a server.
"""

from collections.abc import Sequence


class ModelError(Exception):
    """A model gave no usable answer. The message completes a sentence that starts with the model's name."""


class RejectedError(ModelError):
    """The model answered, and the answer failed a check."""

    def __init__(self, fault: str, details: Sequence[str] = ()) -> None:
        super().__init__(f"gave an answer that was rejected: {fault}")
        self.advice = [f"An earlier answer was rejected: {fault}.", *details]
        """Lines to add to the next prompt. They may quote the answer, so they must not be logged."""


class TooLongError(ModelError):
    """The prompt does not fit the model's window. A shorter one may."""


class UnavailableError(ModelError):
    """The model would answer no prompt at the moment. This opens its circuit breaker."""

    def __init__(self, reason: str, *, wait_seconds: float = 0, is_transient: bool = False) -> None:
        super().__init__(reason)
        self.wait_seconds = wait_seconds
        """The least time to wait before the next call, such as the server's Retry-After."""
        self.is_transient = is_transient
        """Whether a retry after `wait_seconds` is likely to succeed."""
