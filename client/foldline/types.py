"""What the client takes and gives. The fields are the API's; `from`, `to` and `as` are `first`, `last` and `fate`."""

from datetime import datetime
from typing import Any, Literal, TypedDict

from msgspec import Struct, field

Format = Literal["openai", "responses", "anthropic", "langchain"]
Role = Literal["system", "user", "assistant", "tool"]
Version = int | Literal["latest"]


class Policy(TypedDict, total=False):
    budget: int
    reserve: int
    tokenizer: str
    margin: float
    cache_control: bool
    recall_share: float
    profile: str
    instructions: str
    anchors: dict[str, str] | list[str]
    user: str | None
    trigger_tokens: int | None
    trigger_rounds: int | None
    keep_rounds: int
    audit_rounds: int
    review: bool
    economize: bool
    urgency: Literal["interactive", "normal", "critical"]
    prices: dict[str, float]


class _Result(Struct):
    """Fields that a newer server adds are ignored, and its words are plain `str`, so that a new one is no error."""


class Lag(_Result):
    turns: int
    seconds: float


class SessionInfo(_Result):
    id: str
    format: str | None
    last_seq: int
    tokens: int
    version: int
    through_seq: int
    indexed_through: int
    held: int | None
    pending: bool
    lag: Lag
    last_error: str | None
    policy: Policy
    created_at: datetime
    active_at: datetime
    epoch: str


class Receipt(_Result):
    first_seq: int
    last_seq: int


class Turn(_Result):
    seq: int
    format: Format
    kind: str
    tokens: int
    posted_at: datetime
    message: dict[str, Any]


class Span(_Result):
    first: int = field(name="from")
    last: int = field(name="to")


class Covered(Span):
    fate: str = field(name="as")


class Context(_Result):
    messages: list[Any]
    """Ready for the provider."""
    format: Format
    tokens: int
    full_tokens: int
    budget: int
    version: int
    fold: int
    last_seq: int
    coverage: list[Covered]
    lag: Lag
    pending_calls: list[str]
    epoch: str
    system: Any = None
    """Only for `anthropic`, if there is a prompt."""


class Hit(_Result):
    seq: int
    score: float
    role: str
    speaker: str
    said_at: datetime
    text: str


class Hits(_Result):
    hits: list[Hit]
    indexed_through: int
    last_seq: int
    unsearched: list[Span]


class UserHit(Hit):
    session: str


class UserHits(_Result):
    hits: list[UserHit]
    sessions: int
    incomplete: list[str]


class Excerpt(_Result):
    seq: int
    role: str
    text: str
    lines: int
    matches: int | None
    page: int
    next_page: int | None


class Pin(_Result):
    id: str
    text: str
    key: str | None
    seq: int | None
    origin: str
    speaker: str | None = None
    date: str | None = None


class Topic(Span):
    title: str
    open: bool
    summary: str | None
    author: str | None


class Summary(_Result):
    version: int
    parent: int
    kind: str
    status: str
    from_seq: int
    through_seq: int
    author: str
    input_tokens: int
    output_tokens: int
    reasons: list[str]
    created_at: datetime
    text: str
    memory: dict[str, Any] | None = None
    """Only from `summary()`."""


class DiffEntry(_Result):
    part: str
    text: str
    seq: int
    place: str


class DiffChange(_Result):
    old: DiffEntry
    new: DiffEntry


class Diff(_Result):
    added: list[DiffEntry]
    removed: list[DiffEntry]
    changed: list[DiffChange]
    text: str


class Finding(_Result):
    kind: str
    serious: bool
    text: str
    seq: int


class Audit(_Result):
    audit: int
    from_seq: int
    through_seq: int
    version: int
    author: str
    findings: list[Finding]
    serious: int
    repair: int | None
    input_tokens: int
    output_tokens: int
    created_at: datetime


class SourcedValue(_Result, kw_only=True):
    value: str
    seq: int
    author: str
    session: str | None = None
    """Only across a user's sessions."""


class Attribute(SourcedValue):
    label: str
    kind: str
    earlier: list[SourcedValue]
    sentence: str = ""
    speaker: str = ""


class Action(SourcedValue, kw_only=True):
    owner: str
    done_seq: int | None
    done_session: str | None = None


class Entity(_Result):
    name: str
    kind: str
    attributes: list[Attribute]
    relations: list[Attribute]


class Entities(_Result):
    intents: list[Attribute]
    entities: list[Entity]
    facts: list[Attribute]
    pending_actions: list[Action]
    finished_actions: list[Action]


class Spend(_Result):
    calls: int
    failures: int
    input_tokens: int
    output_tokens: int
    cost: float


class Saving(_Result):
    full_history: float
    foldline: float
    net_saving: float
    share: float


class Stats(_Result):
    turns: int
    tokens_posted: int
    reads: int
    tokens_served: int
    tokens_served_cacheable: int
    tokens_full_history: int
    model_spend: dict[str, Spend]
    without_cache: Saving
    with_cache: Saving
    prices: dict[str, float]
