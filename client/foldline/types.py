"""The types of the client's arguments and results.

Fields have the same names as in the HTTP API, with three exceptions that avoid Python's keywords: `from` is `first`,
`to` is `last`, and `as` is `fate`. A `seq` is a turn number, counted from 1.
"""

from datetime import date, datetime
from typing import Any, Literal, TypedDict

from msgspec import Struct, field

Format = Literal["openai", "responses", "anthropic", "langchain", "gemini", "ai-sdk"]
Role = Literal["system", "user", "assistant", "tool"]
Version = int | Literal["latest"]


class Policy(TypedDict, total=False):
    """A session's settings. Fields that you leave out keep their present values."""

    budget: int
    reserve: int
    prompt_on_top: bool
    tokenizer: str
    margin: float
    cache_control: bool
    cache_breakpoints: bool
    keep_opening: bool
    recall_share: float
    recall: Literal["query", "auto"]
    remember: bool
    knowledge: list[str]
    profile: str
    instructions: str
    anchors: dict[str, str] | list[str]
    user: str | None
    parent: str | None
    trigger_tokens: int | None
    trigger_rounds: int | None
    keep_rounds: int
    audit_rounds: int
    review: bool
    economize: bool
    urgency: Literal["interactive", "normal", "critical"]
    prices: dict[str, float]


class _Result(Struct):
    """The base of all results.

    To stay compatible with newer servers, unknown fields are ignored, and most enumerations are typed as `str`.
    """


class Lag(_Result):
    """How far the background work is behind the posted turns."""

    turns: int
    seconds: float


class SessionInfo(_Result):
    """A session's size, policy and progress."""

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
    rejected: int | None = None


class Receipt(_Result):
    """The turn numbers of the first and the last message of a post."""

    first_seq: int
    last_seq: int


class Turn(_Result):
    """One message as it was posted, with its turn number and token count."""

    seq: int
    format: Format
    kind: str
    tokens: int
    posted_at: datetime
    message: dict[str, Any]


class Span(_Result):
    """An inclusive range of turn numbers."""

    first: int = field(name="from")
    last: int = field(name="to")


class Covered(Span):
    """A range of turns, and the form (`fate`) in which a context includes them, such as `verbatim`."""

    fate: str = field(name="as")


class Context(_Result):
    """A conversation compressed to fit a token budget."""

    messages: list[Any]
    """The messages to send to the provider, in `format`."""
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
    """The system prompt, for the `anthropic` format only. The other formats have it in `messages`."""
    what_if: bool = False
    """Whether this is a preview that no agent has been served."""
    sources: list[tuple[int, int] | None] | None = None


class Hit(_Result):
    """A turn that matches a search, with an excerpt of its text."""

    seq: int
    score: float
    role: str
    speaker: str
    said_at: datetime
    text: str


class Hits(_Result):
    """The result of searching one session. `unsearched` lists the turns that the limits on one search left out."""

    hits: list[Hit]
    indexed_through: int
    last_seq: int
    unsearched: list[Span]


class UserHit(Hit):
    """A hit in one of a user's sessions."""

    session: str


class UserHits(_Result):
    """The result of searching a user's sessions. `incomplete` lists those that were not searched in full."""

    hits: list[UserHit]
    sessions: int
    incomplete: list[str]


class Excerpt(_Result):
    """One page of a turn's original text."""

    seq: int
    role: str
    text: str
    lines: int
    matches: int | None
    page: int
    next_page: int | None


class Pin(_Result):
    """A text that every context includes word for word."""

    id: str
    text: str
    key: str | None
    seq: int | None
    origin: str
    speaker: str | None = None
    date: str | None = None
    warning: str | None = None
    """On a pin that was just added, says so if the pins now leave little or no room in the budget."""


class MemoryItem(_Result):
    """One line of the memory, which can be reworded or struck by its `id`."""

    id: str
    text: str
    turns: list[int]
    author: str
    kind: str
    speaker: str
    date: str
    warning: str | None = None
    """On a line that was just reworded, says so if it may be too long for a context to hold."""


class Branch(_Result):
    """Turns that were taken back, which can be restored with their pins and memory until `expires_at`."""

    id: str
    first_seq: int
    last_seq: int
    tokens: int
    pins: int
    opening: str
    created_at: datetime
    expires_at: datetime


class ErasedTurn(_Result):
    """The pins that erasing a turn removed, and the other turns that still repeat one of its secrets or identifiers."""

    seq: int
    removed_pins: list[str]
    repeated_in: list[int]


class Topic(Span):
    """A range of turns about one subject."""

    title: str
    open: bool
    summary: str | None
    author: str | None


class Summary(_Result):
    """One version of a session's memory."""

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
    """The memory as structured data. `Session.summary` sets it, and `Session.summaries` does not."""


class DiffEntry(_Result):
    """One item of the memory, as it appears in a diff."""

    part: str
    text: str
    seq: int
    place: str


class DiffChange(_Result):
    """An item that differs between two versions of the memory."""

    old: DiffEntry
    new: DiffEntry


class Diff(_Result):
    """The differences between two versions of the memory."""

    added: list[DiffEntry]
    removed: list[DiffEntry]
    changed: list[DiffChange]
    text: str


class Finding(_Result):
    """A fault that an audit found in the memory."""

    kind: str
    serious: bool
    text: str
    seq: int


class Audit(_Result):
    """One check of the memory against a range of the original turns."""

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
    """A value, with the turn that it was taken from."""

    value: str
    seq: int
    author: str
    session: str | None = None
    """The id of the session that the value is from. Only `Foldline.entities` sets it."""


class Attribute(SourcedValue):
    """A labelled value, with the `earlier` values that it replaced."""

    label: str
    kind: str
    earlier: list[SourcedValue]
    sentence: str = ""
    speaker: str = ""


class Action(SourcedValue, kw_only=True):
    """Something that is to be done. `done_seq` is the turn in which it was finished, if it was."""

    owner: str
    done_seq: int | None
    done_session: str | None = None


class Entity(_Result):
    """A person or thing that the conversation mentions, and what is known about it."""

    name: str
    kind: str
    attributes: list[Attribute]
    relations: list[Attribute]


class Entities(_Result):
    """The structured information that was extracted from the summarized turns."""

    intents: list[Attribute]
    entities: list[Entity]
    facts: list[Attribute]
    pending_actions: list[Action]
    finished_actions: list[Action]


class Spend(_Result):
    """The usage and cost of one model tier."""

    calls: int
    failures: int
    input_tokens: int
    output_tokens: int
    cost: float


class Saving(_Result):
    """The cost of sending the full history, compared with the cost of using Foldline."""

    full_history: float
    foldline: float
    net_saving: float
    share: float


class Stats(_Result):
    """A session's token counts, model spend and savings."""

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


class UserMemoryItem(_Result):
    """One line of what lasts about a user, with the session and the turns that it comes from."""

    id: str
    text: str
    session: str
    turns: list[int]
    author: str
    speaker: str
    date: date


class _Statement(_Result):
    """When something held, and the turn that first says so. `until` is None if it still holds."""

    label: str
    since: datetime
    until: datetime | None
    session: str
    seq: int
    author: str


class GraphAttribute(_Statement):
    """A value that an entity had for a time."""

    value: str


class Relation(_Statement):
    """A link between two entities, given by their ids."""

    subject: str
    object: str


class GraphEntity(_Result):
    """A person or thing in a user's graph."""

    id: str
    name: str
    kind: str
    aliases: list[str]
    attributes: list[GraphAttribute]


class Graph(_Result):
    """The entities of a user's sessions, and the relations between them."""

    entities: list[GraphEntity]
    relations: list[Relation]


class Base(_Result):
    """A knowledge base's size. `pending` says whether the workers have yet to index some of it."""

    name: str
    documents: int
    passages: int
    pending: bool
    last_error: str | None


class Document(_Result):
    """A document of a knowledge base. Only `Knowledge.get` gives its `text`."""

    id: str
    title: str
    characters: int
    passages: int
    indexed: bool
    updated_at: datetime
    text: str | None = None


class Passage(_Result):
    """A piece of a document that matches a query."""

    document: str
    title: str
    heading: str
    text: str
    score: float
    updated_at: datetime
