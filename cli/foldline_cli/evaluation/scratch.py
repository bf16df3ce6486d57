"""Feeds a conversation to a temporary session on the server, as an agent would."""

import threading
import time
from collections.abc import Sequence
from typing import Any, Self, cast

from foldline import Foldline, FoldlineError
from foldline.types import Policy
from foldline_cli.errors import CommandError, OptionError
from foldline_cli.evaluation.cases import Case
from foldline_core.messages.conversion import read_message
from foldline_core.messages.validation import read_system
from foldline_core.messages.view import Message

WAIT_SECONDS = 1
PATIENCE_SECONDS = 300
QUERY_CHARS = 2_000


class StoppedError(Exception):
    """The run was interrupted, or another conversation failed."""


class Scratch:
    """A temporary session, which is deleted when the `with` block ends."""

    def __init__(self, client: Foldline, id: str, case: Case, policy: dict[str, Any], stop: threading.Event) -> None:
        self._session, self._case, self._policy, self._stop = client.session(id, format=case.format), case, policy, stop
        self._posted, self._pins = 0, list(case.pins)

    def __enter__(self) -> Self:
        try:
            self._session.configure(**cast(Policy, self._policy))
        except FoldlineError as error:
            raise OptionError(f"Cannot make a session to replay in: {error.detail}") from error
        return self

    def __exit__(self, _: object, cause: BaseException | None, __: object) -> None:
        try:
            self._session.delete()
        except FoldlineError:
            # If the replay failed, say for a refused key, report that error rather than this one.
            if cause is None:
                raise

    def post(self, upto: int) -> None:
        """Post the messages before `upto` that are new, and set the pins that they contain."""
        if new := self._case.turns[self._posted : upto]:
            system = None if self._posted else [message.raw for message in self._case.system] or None
            self._session.post([turn.message.raw for turn in new], system=system)
        for pin in self._pins:
            if pin.after <= upto:
                self._session.pin(pin.text)
        self._posted, self._pins = upto, [pin for pin in self._pins if pin.after > upto]

    def settle(self) -> None:
        """Wait for the workers. A real agent's model takes seconds at each step, which gives them the same time."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self._stop.is_set():
            if not (state := self._session.info(wait=WAIT_SECONDS)).pending:
                return
            if time.monotonic() > deadline:
                cause = state.last_error or "Check that they are running."
                raise CommandError(f"The workers did not finish a step's work in {PATIENCE_SECONDS} s. {cause}")
        raise StoppedError

    def context(self, query: str = "") -> Sequence[Message]:
        """Read the context. If the budget is too small for any context, read the smallest one possible."""
        try:
            served = self._session.context(query=query[:QUERY_CHARS] or None)
        except FoldlineError as error:
            if error.code != "budget_too_small":
                raise
            served = self._session.context(budget=error.extra["min_budget"])
        system = read_system(served.system or "", self._case.format)
        return [read_message(raw, self._case.format) for raw in [*system, *served.messages]]

    def model_cost(self) -> float:
        return sum(spend.cost for spend in self._session.stats().model_spend.values())

    def last_error(self) -> str | None:
        return self._session.info().last_error
