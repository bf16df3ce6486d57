"""What the caller sets for one session."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from foldline_core.language.tokens import DEFAULT_TOKENIZER, Tokenizer

MAX_BUDGET = 2_000_000

Label = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
Sentence = Annotated[str, StringConstraints(min_length=1, max_length=2_000)]
Price = Annotated[float, Field(ge=0, le=1_000_000)]


class Prices(BaseModel):
    """Per million tokens, in any currency. The defaults are relative to the agent's own input price."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    agent_input: Price = 1.0
    cache_read: Price = Field(0.1, description="A cached token's cost, as a multiple of `agent_input`.")
    cache_write: Price = Field(1.25, description="A newly cached token's cost, as a multiple of `agent_input`.")
    fast_input: Price = 0.1
    fast_output: Price = 0.4
    strong_input: Price = 1.0
    strong_output: Price = 4.0


class Policy(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    budget: int = Field(8_000, ge=1, le=MAX_BUDGET, description="The most tokens that a context may hold.")
    reserve: int = Field(0, ge=0, le=MAX_BUDGET, description="Tokens of the budget kept free, say for tool schemas.")
    tokenizer: Tokenizer = DEFAULT_TOKENIZER
    margin: float = Field(0, ge=0, le=1, description="Added to every count: 0.2 for a model that counts 20% more.")
    cache_control: bool = Field(False, description="Put cache marks into `anthropic` contexts.")
    recall_share: float = Field(0.6, ge=0, le=0.8, description="The part of the budget that `query` spends on recall.")

    profile: Label = "general"
    instructions: str = Field("", max_length=4_000, description="Extra guidance for the summarizing models.")
    anchors: (
        Annotated[dict[Label, Sentence], Field(max_length=100)] | Annotated[list[Sentence], Field(max_length=100)]
    ) = Field({}, description="Fixed facts for every context and every summarizer prompt.")
    user: Label | None = Field(None, description="Whose session this is; search and entities span a user's sessions.")

    trigger_tokens: int | None = Field(
        None,
        ge=1,
        le=MAX_BUDGET,
        description="Fold after this many tokens. Default: the profile's, less if budget is small.",
    )
    trigger_rounds: int | None = Field(
        None, ge=1, le=10_000, description="Fold after this many rounds. Default: the profile's."
    )
    keep_rounds: int = Field(
        5, ge=1, le=1_000, description="The newest rounds stay verbatim, as far as the budget allows."
    )
    audit_rounds: int = Field(10, ge=1, le=100_000, description="Audit the memory after this many folded rounds.")
    review: bool = Field(False, description="Hold a version that drops or changes an amount, dose, date or clause.")

    economize: bool = Field(True, description="Put off model calls until they pay. False: follow the triggers alone.")
    urgency: Literal["interactive", "normal", "critical"] = "normal"
    prices: Prices = Prices()

    @property
    def anchor_lines(self) -> list[str]:
        if isinstance(self.anchors, dict):
            return [f"{label}: {value}" for label, value in self.anchors.items()]
        return list(self.anchors)

    def updated_with(self, changes: "Policy") -> "Policy":
        """A copy with the fields that were set in `changes`. Prices are merged one by one."""
        own, sent = self.model_dump(exclude_unset=True), changes.model_dump(exclude_unset=True)
        if "prices" in sent:
            sent["prices"] = own.get("prices", {}) | sent["prices"]
        return Policy.model_validate(own | sent)

    def room(self, budget: int | None = None) -> int:
        """The tokens, as this policy's tokenizer counts them, that a context may fill."""
        return int(((budget or self.budget) - self.reserve) / (1 + self.margin))
