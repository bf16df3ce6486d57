"""Why a model gave nothing usable. These words reach logs and `last_error`, so they never quote a model or server."""

from collections.abc import Sequence


class ModelError(Exception):
    """The message completes a sentence that starts with the model's name."""


class RejectedError(ModelError):
    """The model answered, and the answer failed a check."""

    def __init__(self, fault: str, details: Sequence[str] = ()) -> None:
        super().__init__(f"gave an answer that was rejected: {fault}")
        self.advice = [f"An earlier answer was rejected: {fault}.", *details]
        """For the next model that is asked, and for nobody else: the details may quote the answer."""


class TooLongError(ModelError):
    """The prompt does not fit the model's window. A shorter one may."""


class UnavailableError(ModelError):
    """No prompt would be answered just now."""

    def __init__(self, reason: str, *, wait_seconds: float = 0, passing: bool = False) -> None:
        super().__init__(reason)
        self.wait_seconds = wait_seconds
        self.passing = passing
        """A second try, after `wait_seconds`, may well succeed."""
