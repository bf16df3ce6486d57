"""The schema. Everything of a session hangs from its row, so deleting that row removes it all."""

from typing import Any

import msgspec
from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Date,
    DateTime,
    Dialect,
    Float,
    ForeignKey,
    ForeignKeyConstraint,
    Identity,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    func,
    text,
)

from foldline_core.digests.digest import Digest
from foldline_core.memory.snapshot import Fact, Memory

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "fk": "%(table_name)s_%(referred_table_name)s_fk",
        "ix": "%(table_name)s_%(column_0_N_name)s_ix",
        "uq": "%(table_name)s_%(column_0_N_name)s_uq",
    }
)


class Packed(TypeDecorator[Any]):
    """A typed value kept as JSON text. `jsonb` would reorder keys and refuse NUL."""

    impl = Text
    cache_ok = True

    def __init__(self, shape: Any = Any) -> None:
        super().__init__()
        self.shape = shape
        self._decoder = msgspec.json.Decoder(shape)

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else msgspec.json.encode(value).decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else self._decoder.decode(value)


def session_key() -> Column[int]:
    return Column("session", BigInteger, ForeignKey("sessions.pk", ondelete="CASCADE"), primary_key=True)


def tally(name: str, comment: str | None = None, kind: type[Integer] = Integer) -> Column[int]:
    return Column(name, kind, nullable=False, server_default="0", comment=comment)


def moment(name: str) -> Column[Any]:
    return Column(name, DateTime(timezone=True), nullable=False, server_default=func.now())


sessions = Table(
    "sessions",
    metadata,
    Column("pk", BigInteger, Identity(), primary_key=True, comment="Never reused, so late work finds nothing"),
    Column("tenant", Text, nullable=False),
    Column("id", Text(collation="C"), nullable=False),
    Column("user_id", Text),
    Column("format", Text, comment="Of the first POST"),
    Column("policy_json", Text, nullable=False, server_default="{}", comment="Only the fields that the caller set"),
    tally("epoch", "Advances when turns or versions are taken back; work begun before is void"),
    tally("revision", "Advances when every standing fold must end"),
    tally("last_seq"),
    tally("total_tokens", kind=BigInteger),
    tally("rounds"),
    Column("ending", Text, nullable=False, server_default="", comment="How the last turn ends its group"),
    tally("prompt_turns", "How many leading turns are the system prompt"),
    tally("prompt", "The current row of prompts; 0 while the leading turns stand"),
    tally("version", "The latest active version"),
    tally("versions_made"),
    tally("held", "The version that waits for review"),
    tally("through_seq", "The fold line"),
    tally("folds_made"),
    tally("indexed_through"),
    tally("topics_through"),
    tally("audited_through"),
    tally("compact_through", "Work on turns up to here is due, whatever the triggers and costs say"),
    Column("last_error", Text),
    moment("created_at"),
    moment("active_at"),
    UniqueConstraint("tenant", "id"),
    Index(None, "tenant", "user_id", postgresql_where=text("user_id IS NOT NULL")),
    CheckConstraint("through_seq <= last_seq AND indexed_through <= last_seq", name="work_stays_behind_the_turns"),
)

turns = Table(
    "turns",
    metadata,
    session_key(),
    Column("seq", Integer, primary_key=True),
    Column("format", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("opens", Boolean, nullable=False, comment="A group starts here"),
    Column("round", Integer, nullable=False),
    Column("tokenizer", Text, nullable=False),
    Column("tokens", Integer, nullable=False),
    Column("total_tokens", BigInteger, nullable=False, comment="Of this turn and all before it"),
    Column("created_at", DateTime(timezone=True), comment="As the caller gave it: the clock time there, labelled UTC"),
    moment("posted_at"),
    Column("body", Text, nullable=False, comment="The message as posted, as JSON"),
    Column("clip", Text, comment="A bounded stand-in for a big message"),
    Index("turns_system_ix", "session", "seq", postgresql_where=text("kind = 'system'")),
    Index("turns_request_ix", "session", "seq", postgresql_where=text("kind = 'request'")),
    CheckConstraint("seq >= 1", name="turns_count_from_one"),
)

digests = Table(
    "digests",
    metadata,
    Column("session", BigInteger, primary_key=True),
    Column("seq", Integer, primary_key=True),
    Column("by_part", Packed(dict[int, Digest]), nullable=False),
    ForeignKeyConstraint(["session", "seq"], ["turns.session", "turns.seq"], ondelete="CASCADE"),
)

prompts = Table(
    "prompts",
    metadata,
    session_key(),
    Column("number", Integer, primary_key=True),
    Column("at_seq", Integer, nullable=False, comment="Served from this turn on"),
    Column("format", Text, nullable=False),
    Column("reposted", Boolean, nullable=False, comment="It came as leading turns, not as a system field"),
    Column("messages", Packed(), nullable=False),
)

receipts = Table(
    "receipts",
    metadata,
    session_key(),
    Column("key", Text, primary_key=True, comment="The Idempotency-Key"),
    Column("fingerprint", Text, nullable=False),
    Column("first_seq", Integer, nullable=False),
    Column("last_seq", Integer, nullable=False),
)

pins = Table(
    "pins",
    metadata,
    session_key(),
    Column("number", Integer, primary_key=True),
    Column("key", Text),
    Column("text", Packed(str), nullable=False),
    Column("seq", Integer, comment="The pinned turn, if it came as a message"),
    Column("at_seq", Integer, nullable=False, comment="The newest turn when it was set"),
    Column("dismisses", Text, comment="Not a pin, but the removal of this pin of the workers"),
    Column("removed", Boolean, nullable=False, server_default="false"),
)

versions = Table(
    "versions",
    metadata,
    session_key(),
    Column("number", Integer, primary_key=True),
    Column("parent", Integer, nullable=False),
    Column("made_from", Integer, nullable=False, comment="Its parent or, for a repair, the version that it replaces"),
    Column("kind", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("from_seq", Integer, nullable=False),
    Column("through_seq", Integer, nullable=False),
    Column("at_seq", Integer, nullable=False, comment="The newest turn when it was published"),
    Column("author", Text, nullable=False),
    tally("input_tokens"),
    tally("output_tokens"),
    Column("reasons", Packed(tuple[str, ...]), nullable=False, comment="Why it was held"),
    moment("created_at"),
    Column("text", Packed(str), nullable=False),
    Column("memory", Packed(Memory), nullable=False),
    Index(
        "versions_form_one_line",
        "session",
        "parent",
        unique=True,
        postgresql_where=text("status IN ('active', 'held')"),
    ),
    CheckConstraint("status IN ('active', 'held', 'superseded', 'rejected')", name="versions_status_is_known"),
    CheckConstraint("parent < number", name="versions_follow_their_parent"),
)

facts = Table(
    "facts",
    metadata,
    Column("session", BigInteger, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("learned", Packed(tuple[Fact, ...]), nullable=False),
    Column("retracted", Packed(tuple[Fact, ...]), nullable=False, comment="Found false by an audit"),
    ForeignKeyConstraint(["session", "version"], ["versions.session", "versions.number"], ondelete="CASCADE"),
)

topics = Table(
    "topics",
    metadata,
    session_key(),
    Column("first", Integer, primary_key=True),
    Column("title", Text, nullable=False),
    Column("probability", Float, nullable=False),
    Column("starts", Boolean, nullable=False, comment="The present verdict on this shift"),
    Column("doubtful", Boolean, nullable=False, comment="A model has yet to confirm the verdict"),
    Column("seen_through", Integer, nullable=False, comment="The last turn that the verdict and title rest on"),
)

folds = Table(
    "folds",
    metadata,
    session_key(),
    Column("room", Integer, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("at_seq", Integer, nullable=False),
    Column("plan", Text, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    session_key(),
    Column("kind", Text, primary_key=True),
    tally("asked", "Advances with each new reason to run, so that one arriving mid-run is not lost", BigInteger),
    Column("deferred", Boolean, nullable=False, server_default="false"),
    tally("attempts", "Runs begun since the last one that ended well"),
    moment("owed_at"),
    moment("due_at"),
    moment("woken_at"),
    Column("lease", Text),
    Column("lease_until", DateTime(timezone=True)),
)

_SPEND = ("calls", "failures", "input_tokens", "output_tokens")

session_spend = Table(
    "session_spend",
    metadata,
    session_key(),
    Column("tier", Text, primary_key=True),
    *(tally(name, kind=BigInteger) for name in _SPEND),
)

tenant_spend = Table(
    "tenant_spend",
    metadata,
    Column("tenant", Text, primary_key=True),
    Column("day", Date, primary_key=True),
    Column("tier", Text, primary_key=True),
    *(tally(name, kind=BigInteger) for name in _SPEND),
)

readings = Table(
    "readings",
    metadata,
    session_key(),
    *(tally(name, kind=BigInteger) for name in ("reads", "served", "served_cached", "full", "full_cached")),
    Column("latest", Packed(), comment="The last read, whose prefix the next one may share"),
)
