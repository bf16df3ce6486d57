"""Escalation: a prompt goes up the tiers until an answer passes its checks."""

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
CAP_REACHED = Failure(
    "cap",
    "The daily cap on model tokens is reached, so the local tier does the work until midnight UTC."
    " To go on sooner, raise FOLDLINE_DAILY_TOKEN_CAP.",
)


class Models:
    """The models as one job step sees them, and what that step spent.

    `allowed=False` keeps the step on the local tier. `allowance` is what the daily cap leaves it, in tokens.
    """

    def __init__(self, settings: Settings, *, allowed: bool = True, allowance: int | None = None) -> None:
        self._settings, self._allowed, self._allowance = settings, allowed, allowance
        self.spent: list[Spend] = []
        self.failure: Failure | None = None
        """The last failure. It stays when a higher tier then succeeds."""
        self.outage = False
        """The last prompt found every tier down, so it is worth asking again later."""
        self.capped = False

    @property
    def input_tokens(self) -> int:
        return sum(spend.input_tokens for spend in self.spent)

    @property
    def output_tokens(self) -> int:
        return sum(spend.output_tokens for spend in self.spent)

    @property
    def offered(self) -> bool:
        """A model is set and may be used."""
        return bool(self._tiers(FAST_FIRST))

    @property
    def available(self) -> bool:
        """A model is set, may be used and is not resting after a failure."""
        return self.ready(FAST_FIRST)

    def ready(self, names: Sequence[TierName]) -> bool:
        return any(not server_of(tier).resting for tier in self._tiers(names))

    def window(self, names: Sequence[TierName]) -> int:
        """The tokens of prompt and answer that the first of these tiers can hold; 0 with no model."""
        return next((server_of(tier).window(tier.window) for tier in self._tiers(names)), 0)

    def ask(self, names: Sequence[TierName], prompt: Prompt, accept: Callable[[str, str], T]) -> T | None:
        """What `accept(answer, author)` makes of the first answer that it does not reject; None if there is none.

        Raises TooLongError, so that the caller can try with less before a dearer tier is paid.
        """
        # The SDK takes a second to import, which a worker on the local tier should not pay.
        from foldline_worker.llm.gateway import complete

        failures: list[ModelError] = []
        earlier: Failure | None = None
        self.outage = False
        tiers, asked = self._tiers(names), prompt
        # A model that is the only one gets the second try, but only to put a rejected answer right.
        for tier in tiers * 2 if len(tiers) == 1 else tiers:
            if len(tiers) == 1 and failures and prompt is asked:
                break
            if not self._affords(prompt):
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
                    prompt = replace(asked, user=f"{asked.user}\n{advice}")
                earlier = self.failure if len(tiers) > 1 else None
                failures.append(error)
        self.outage = bool(failures) and all(isinstance(failure, UnavailableError) for failure in failures)
        return None

    def _affords(self, prompt: Prompt) -> bool:
        spent = self.input_tokens + self.output_tokens
        return self._allowance is None or spent + prompt.tokens + prompt.answer_tokens <= self._allowance

    def _tiers(self, names: Sequence[TierName]) -> list[Tier]:
        """Each model once, also where it serves both tiers."""
        tiers: dict[tuple[str, str | None], Tier] = {}
        for name in names if self._allowed else ():
            if tier := self._settings.tier(name):
                tiers.setdefault((tier.model, tier.base_url), tier)
        return list(tiers.values())
