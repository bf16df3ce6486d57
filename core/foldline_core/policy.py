"""The policy: the options that a caller sets for one session.

The OpenAPI schema and the manual's reference page are generated from the descriptions, so they are written for users.
"""

import math
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from foldline_core.language.tokens import DEFAULT_TOKENIZER, Tokenizer
from foldline_core.limits import MAX_BUDGET

Label = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
Sentence = Annotated[str, StringConstraints(min_length=1, max_length=2_000)]
Price = Annotated[float, Field(ge=0, le=1_000_000)]


class Prices(BaseModel):
    """Prices per million tokens, in any one currency. The defaults take the agent's own input price as 1."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    agent_input: Price = Field(1.0, description="The price of a million input tokens of your agent's own model.")
    cache_read: Price = Field(
        0.1, description="The cost of reading a token from the agent's prompt cache, as a multiple of `agent_input`."
    )
    cache_write: Price = Field(
        1.25, description="The cost of writing a token to the agent's prompt cache, as a multiple of `agent_input`."
    )
    fast_input: Price = Field(
        0.1,
        description="The price of a million input tokens of the fast model. "
        "If this and `fast_output` are both 0, `economize` never delays a call.",
    )
    fast_output: Price = Field(0.4, description="The price of a million output tokens of the fast model.")
    strong_input: Price = Field(1.0, description="The price of a million input tokens of the strong model.")
    strong_output: Price = Field(4.0, description="The price of a million output tokens of the strong model.")


class Policy(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, json_schema_extra={"examples": [{"budget": 4_000}]})

    budget: int = Field(
        8_000,
        ge=1,
        le=MAX_BUDGET,
        description="The most tokens that a context may hold. `?budget=` overrides it for one read.",
    )
    reserve: int = Field(
        0,
        ge=0,
        le=MAX_BUDGET,
        description="Tokens of the budget to leave free for what you add to the request, such as tool schemas.",
    )
    prompt_on_top: bool = Field(
        False,
        description="Count only the history against the budget, and let the system prompt come on top of it. "
        "The proxy sets this.",
    )
    tokenizer: Tokenizer = Field(
        DEFAULT_TOKENIZER,
        description="How tokens are counted: with OpenAI's `o200k_base` or `cl100k_base`, "
        "or with `estimate`, which needs no vocabulary and errs high.",
    )
    margin: float = Field(
        0,
        ge=0,
        le=1,
        description="A safety margin for a model that counts more tokens than `tokenizer` does: 0.2 allows for 20% "
        "more. Use 0.5 for Claude 4.7 and later, and 0.2 for earlier Claude models.",
    )
    cache_control: bool = Field(
        False,
        description="Add `cache_control` marks to contexts in the `anthropic` format: after the system prompt, "
        "the memory and the last turn.",
    )
    cache_breakpoints: bool = Field(
        False,
        description="Add `prompt_cache_breakpoint` marks in the same places to contexts in the `openai` and "
        "`responses` formats. From GPT-5.6 on, a new fold needs them to find the system prompt in the cache.",
    )
    keep_opening: bool = Field(
        False,
        description="Keep the turns before the first reply word for word, within a quarter of the budget. Coding "
        "agents put a project's instructions there. The proxy sets this for a conversation with tools.",
    )
    recall_share: float = Field(
        0.6,
        ge=0,
        le=0.8,
        description="The share of the budget, less the system prompt, that a read with `query` sets aside for "
        "recalled turns. 0 turns recall off.",
    )

    profile: Label = Field(
        "general",
        description="The profile that says what is worth remembering: `general`, `support`, `coding`, `travel` "
        "or one of your own.",
    )
    instructions: str = Field(
        "", max_length=4_000, description="Extra guidance for the summarizing models. It has no effect without a model."
    )
    anchors: (
        Annotated[dict[Label, Sentence], Field(max_length=100)] | Annotated[list[Sentence], Field(max_length=100)]
    ) = Field(
        {},
        description="Fixed facts that every context and every summarizing model gets word for word: "
        'a list of sentences, or an object such as `{"customer": "C-5521"}`.',
    )
    user: Label | None = Field(
        None,
        description="Your id for the person whose session this is. "
        "With it, you can search and list entities across all of that person's sessions.",
    )
    remember: bool = Field(
        False,
        description="Start each context with what lasts from the `user`'s other remembering sessions, and add to it.",
    )
    knowledge: Annotated[list[Label], Field(max_length=10)] = Field(
        [], description="The names of the knowledge bases to recall from."
    )
    recall: Literal["query", "auto"] = Field(
        "query",
        description="With `query`, only a read with a `query` recalls. With `auto`, each new request of the user "
        "recalls by itself, from this session, the user's other sessions, their graph and the knowledge bases.",
    )

    parent: Label | None = Field(
        None,
        description="For a sub-agent's session, the id of the session that started it. It takes that session's `user` "
        "if it has none, and is erased with that user.",
    )
    trigger_tokens: int | None = Field(
        None,
        ge=1,
        le=MAX_BUDGET,
        description="Summarize once this many tokens of older turns are waiting. "
        "By default it is the profile's value, lowered for a small budget.",
    )
    trigger_rounds: int | None = Field(
        None,
        ge=1,
        le=10_000,
        description="Also summarize once this many rounds are waiting. A round is one assistant reply, with the turns "
        "that led to it and its tool results. By default it is the profile's value.",
    )
    keep_rounds: int = Field(
        5,
        ge=1,
        le=1_000,
        description="How many of the newest rounds stay unsummarized and are served word for word, "
        "as far as the budget allows.",
    )
    audit_rounds: int = Field(
        10,
        ge=1,
        le=100_000,
        description="Check the memory against the original turns each time this many more rounds have been summarized.",
    )
    review: bool = Field(
        False,
        description="Hold a new version of the memory for your approval if it drops or changes an amount, a dose, "
        "a date, a time or a legal clause.",
    )

    economize: bool = Field(
        True,
        description="Delay calls to a summarizing model until they are worth their cost at `prices`. "
        "If it is false, a model is called whenever turns are summarized.",
    )
    urgency: Literal["interactive", "normal", "critical"] = Field(
        "normal",
        description="With `economize`, how much of the budget the history must fill before a model is first called: "
        "60% for `interactive`, 80% for `normal`, and 90% for `critical`, which waits until the need is critical.",
    )
    prices: Prices = Field(
        Prices(), description="What your models cost. `economize` and the savings in `GET /stats` use these prices."
    )

    @property
    def anchor_lines(self) -> list[str]:
        if isinstance(self.anchors, dict):
            return [f"{label}: {value}" for label, value in self.anchors.items()]
        return list(self.anchors)

    def updated_with(self, changes: "Policy") -> "Policy":
        """A copy of this policy with the fields that `changes` sets explicitly. `prices` is merged field by field."""
        own, sent = self.model_dump(exclude_unset=True), changes.model_dump(exclude_unset=True)
        if "prices" in sent:
            sent["prices"] = own.get("prices", {}) | sent["prices"]
        return Policy.model_validate(own | sent)

    def room(self, budget: int | None = None) -> int:
        """The tokens that a context may fill: the budget, less the reserve and the margin."""
        return int(((budget or self.budget) - self.reserve) / (1 + self.margin))

    def room_for_prompt(self, prompt_tokens: int) -> int:
        """The tokens that a context may have beyond its room, because of its system prompt."""
        return prompt_tokens if self.prompt_on_top else 0

    def budget_for(self, room: int) -> int:
        """The smallest budget that leaves this much room."""
        least = max(1, math.ceil(room * (1 + self.margin)) + self.reserve)
        # Floating-point rounding can leave that budget one token short.
        return least + 1 if self.room(least) < room else least
