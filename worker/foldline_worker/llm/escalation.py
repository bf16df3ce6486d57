"""Sends a prompt to one tier after another, until an answer passes the caller's checks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import msgspec

from foldline_core.errors import Failure
from foldline_core.runtime.settings import Settings, Tier, TierName
from foldline_core.usage.spend import Spend
from foldline_worker.llm.failures import ModelError, RejectedError, TooLongError, UnavailableError
from foldline_worker.llm.prompts import Prompt, as_data, tagged
from foldline_worker.llm.servers import server_of

T = TypeVar("T")

FAST_FIRST: tuple[TierName, ...] = ("fast", "strong")
STRONG_ONLY: tuple[TierName, ...] = ("strong",)
ADVICE_LINES = 8
"""The most lines that a retry is told about why an answer was rejected. This bounds the prompt's growth."""
CAP_REACHED = Failure(
    "cap",
    "The daily cap on model tokens is reached, so the local tier does the work until midnight UTC."
    " To go on sooner, raise FOLDLINE_DAILY_TOKEN_CAP.",
)


class Models:
    """One job step's access to the models, with an account of what the step spent and what failed.

    `allowed=False` keeps the step on the local tier. `allowance` is the number of tokens that the daily cap leaves.
    """

    def __init__(self, settings: Settings, *, allowed: bool = True, allowance: int | None = None) -> None:
        self._settings, self._allowed, self._allowance = settings, allowed, allowance
        self.spent: list[Spend] = []
        self.failure: Failure | None = None
        """The latest failure. It is kept even if a higher tier then succeeds."""
        self.outage = False
        """Whether every tier was unavailable for the latest prompt, which is then worth sending again later."""
        self.capped = False
        """Whether a prompt was held back by the daily cap."""

    @property
    def input_tokens(self) -> int:
        return sum(spend.input_tokens for spend in self.spent)

    @property
    def output_tokens(self) -> int:
        return sum(spend.output_tokens for spend in self.spent)

    @property
    def offered(self) -> bool:
        """Whether any model is configured and allowed, even if it is down at the moment."""
        return bool(self._tiers(FAST_FIRST))

    @property
    def available(self) -> bool:
        """Whether any model can be called now."""
        return self.ready(FAST_FIRST)

    def ready(self, names: Sequence[TierName]) -> bool:
        """Return whether any of these tiers is configured and allowed, and its circuit breaker is not open."""
        return any(not server_of(tier).breaker.is_open for tier in self._tiers(names))

    def window(self, names: Sequence[TierName]) -> int:
        """Return the context window of the first of these tiers that is configured, in tokens, or 0 if none is."""
        return next((server_of(tier).window(tier.window) for tier in self._tiers(names)), 0)

    def ask(self, names: Sequence[TierName], prompt: Prompt, accept: Callable[[str, str], T]) -> T | None:
        """Ask the tiers in order, and return `accept(answer, model_name)` for the first answer that is accepted.

        `accept` rejects an answer by raising RejectedError, whose advice is added to the next prompt. Return None if no
        answer is accepted; `failure`, `outage` and `capped` then say why. A TooLongError is raised at once, so that the
        caller can shorten the prompt before paying for a more expensive tier.
        """
        # The SDK takes a second to import, which a worker on the local tier should not pay.
        from foldline_worker.llm.gateway import complete

        failures: list[ModelError] = []
        earlier: Failure | None = None
        self.outage = False
        tiers, original = self._tiers(names), prompt
        is_only_model = len(tiers) == 1
        # With no higher tier to turn to, the same model gets a second try, but only to correct a rejected answer.
        for tier in tiers * 2 if is_only_model else tiers:
            if is_only_model and failures and prompt is original:
                break
            if not self._is_within_cap(prompt):
                self.failure, self.capped = CAP_REACHED, True
                return None
            try:
                answer = complete(tier, prompt, self._settings.model_timeout_seconds, self.spent)
                try:
                    return accept(answer, tier.model)
                except RejectedError:
                    self.spent[-1] = msgspec.structs.replace(self.spent[-1], failed=True)
                    raise
            except ModelError as error:
                text = f"The {tier.name} model {tier.model} {error}."
                self.failure = (
                    Failure(earlier.source, f"{earlier.text} {text}") if earlier else Failure(tier.name, text)
                )
                if isinstance(error, TooLongError):
                    raise
                if isinstance(error, RejectedError):
                    advice = tagged(rejected=[as_data(line) for line in error.advice[:ADVICE_LINES]])
                    prompt = replace(original, user=f"{original.user}\n{advice}")
                earlier = None if is_only_model else self.failure
                failures.append(error)
        self.outage = bool(failures) and all(isinstance(failure, UnavailableError) for failure in failures)
        return None

    def _is_within_cap(self, prompt: Prompt) -> bool:
        spent = self.input_tokens + self.output_tokens
        return self._allowance is None or spent + prompt.tokens + prompt.answer_tokens <= self._allowance

    def _tiers(self, names: Sequence[TierName]) -> list[Tier]:
        """Return those of these tiers that may be used. A model that serves both tiers is listed once."""
        tiers: dict[tuple[str, str | None], Tier] = {}
        for name in names if self._allowed else ():
            if tier := self._settings.tier(name):
                tiers.setdefault((tier.model, tier.base_url), tier)
        return list(tiers.values())
