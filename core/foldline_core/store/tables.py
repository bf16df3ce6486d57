"""The declarations of the tables that hold sessions. `long_term_tables.py` has those that outlast one.

Every row that belongs to a session cascades from its row in `sessions`, so deleting that row removes them all. The
column comments are stored in Postgres too, so changing one needs a migration.
"""

from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Date,
    DateTime,
    Float,
    ForeignKey,
    ForeignKeyConstraint,
    Identity,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY

from foldline_core.digests.digest import Digest
from foldline_core.memory.audited_spans import AuditedSpan
from foldline_core.memory.corrections import Correction
from foldline_core.memory.findings import Finding
from foldline_core.memory.snapshot import Fact, Memory
from foldline_core.store.columns import SMALL_PENDING_LIST, JsonText, counter_column, session_key, time_column

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "fk": "%(table_name)s_%(referred_table_name)s_fk",
        "ix": "%(table_name)s_%(column_0_N_name)s_ix",
        "uq": "%(table_name)s_%(column_0_N_name)s_uq",
    }
)


# One row for each conversation. The `*_through` columns and `through_seq` are the jobs' progress counters: see "The
# states of a turn" in docs/architecture.md. Keep the columns in the order of `store.sessions.Session`.
sessions = Table(
    "sessions",
    metadata,
    Column("pk", BigInteger, Identity(), primary_key=True, comment="Never reused, even if the session's id is"),
    Column("tenant", Text, nullable=False),
    Column("id", Text(collation="C"), nullable=False),
    Column("user_id", Text),
    Column("format", Text, comment="The message format of the first POST"),
    Column("policy_json", Text, nullable=False, server_default="{}", comment="Only the fields that the caller set"),
    counter_column("epoch", "Advances at each rewind or rollback, which cancels the work in progress"),
    counter_column("revision", "Advances when every stored fold must be replaced"),
    counter_column("last_seq"),
    counter_column("total_tokens", kind=BigInteger),
    counter_column("rounds"),
    Column("ending", Text, nullable=False, server_default="", comment="How the last turn ends its group"),
    counter_column("prompt_turns", "How many leading turns are the system prompt"),
    counter_column("prompt", "The number of the current row of prompts; 0 if the prompt was never replaced"),
    counter_column("version", "The latest active version"),
    counter_column("versions_made"),
    counter_column("held", "The version that is held for review, or 0"),
    counter_column("through_seq", "The last turn that the latest active version summarizes"),
    counter_column("folds_made"),
    counter_column("indexed_through"),
    counter_column("topics_through"),
    counter_column("audited_through"),
    counter_column("compact_through", "Work on turns up to here is due, whatever the triggers and costs say"),
    Column("last_error", Text),
    Column("error_source", Text, comment="The job, tier or cap whose next success clears last_error"),
    time_column("created_at"),
    time_column("active_at"),
    counter_column("rejected", "The rejected version that summarizing is stopped at, or 0"),
    counter_column("last_erased", "The highest turn number in erasures, or 0"),
    counter_column("erased_at", "The newest turn when a turn was last erased"),
    Column("parent_id", Text(collation="C"), comment="The policy's parent"),
    Column(
        "branch_of",
        BigInteger,
        ForeignKey("sessions.pk", ondelete="CASCADE"),
        comment="For a branch's holder, the row that has the earlier turns",
    ),
    counter_column("queried_at", "The newest turn when a read last recalled for a query"),
    counter_column("stale_from", "The first turn whose chunks may need a new embedding or new user keys, or 0"),
    counter_column("consolidated_through", "How far the strong tier has consolidated the notes on the user"),
    Column(
        "embedder",
        Text(collation="C"),
        nullable=False,
        server_default="",
        index=True,
        comment="The embedder that its chunks have, or are being given",
    ),
    Index(None, "branch_of", postgresql_where=text("branch_of IS NOT NULL")),
    Index(None, "tenant", "parent_id", postgresql_where=text("parent_id IS NOT NULL")),
    UniqueConstraint("tenant", "id"),
    Index(None, "tenant", "user_id", "pk", postgresql_where=text("user_id IS NOT NULL")),
    CheckConstraint("through_seq <= last_seq AND indexed_through <= last_seq", name="work_stays_behind_the_turns"),
)

# The messages as they were posted. The classes in `messages/turns.py` explain the columns.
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
    Column("total_tokens", BigInteger, nullable=False, comment="The tokens of this and all earlier turns"),
    Column("created_at", DateTime(timezone=True), comment="The speaker's local time, with its offset replaced by UTC"),
    time_column("posted_at"),
    Column("body", Text, nullable=False, comment="The message as posted, as JSON"),
    Column("clip", Text, comment="For a big message, a shortened copy that is cheap to load"),
    Column(
        "lasting",
        Boolean,
        nullable=False,
        server_default="false",
        comment="It holds state that no summary can stand in for",
    ),
    Index("turns_lasting_ix", "session", "seq", postgresql_where=text("lasting")),
    Index("turns_system_ix", "session", "seq", postgresql_where=text("kind = 'system'")),
    Index("turns_request_ix", "session", "seq", postgresql_where=text("kind = 'request'")),
    CheckConstraint("seq >= 1", name="turns_count_from_one"),
)

# The digests of a turn's tool results, keyed by the index of the part in the message.
digests = Table(
    "digests",
    metadata,
    Column("session", BigInteger, primary_key=True),
    Column("seq", Integer, primary_key=True),
    Column("by_part", JsonText(dict[int, Digest]), nullable=False),
    ForeignKeyConstraint(["session", "seq"], ["turns.session", "turns.seq"], ondelete="CASCADE"),
)

# Each replacement of a session's system prompt.
prompts = Table(
    "prompts",
    metadata,
    session_key(),
    Column("number", Integer, primary_key=True),
    Column("at_seq", Integer, nullable=False, comment="Served from this turn on"),
    Column("format", Text, nullable=False),
    Column("reposted", Boolean, nullable=False, comment="It came as leading turns, not as a system field"),
    Column("messages", JsonText(), nullable=False),
)

# The answer to each POST that had an Idempotency-Key, so that a retry gets the same answer.
receipts = Table(
    "receipts",
    metadata,
    session_key(),
    Column("key", Text, primary_key=True, comment="The Idempotency-Key"),
    Column("fingerprint", Text, nullable=False),
    Column("first_seq", Integer, nullable=False),
    Column("last_seq", Integer, nullable=False),
)

# The pins that the caller set, and the caller's deletions of pins that the workers made.
pins = Table(
    "pins",
    metadata,
    session_key(),
    Column("number", Integer, primary_key=True),
    Column("key", Text),
    Column("text", JsonText(str), nullable=False),
    Column("seq", Integer, comment="The pinned turn, if it came as a message"),
    Column("at_seq", Integer, nullable=False, comment="The newest turn when it was set"),
    Column("dismisses", Text, comment="If set, the row is no pin: it hides the worker-made pin with this id"),
    Column("removed", Boolean, nullable=False, server_default="false"),
)

# The lines of the memory that the caller reworded or struck. `item` is the id of the line.
corrections = Table(
    "corrections",
    metadata,
    Column("session", BigInteger, primary_key=True),
    Column("seq", Integer, primary_key=True, comment="The last turn that the line is about"),
    Column("item", Text, primary_key=True),
    Column("correction", JsonText(Correction), nullable=False),
    ForeignKeyConstraint(["session", "seq"], ["turns.session", "turns.seq"], ondelete="CASCADE"),
)

# A fingerprint of each erased message. It outlives a rewind, so that posting the history again does not restore it.
erasures = Table(
    "erasures",
    metadata,
    session_key(),
    Column("seq", Integer, primary_key=True, comment="0 for a message that is recognized at any place"),
    Column("fingerprint", Text, primary_key=True),
)

# The turns that were taken back and can be restored. `store/branches.py` explains what a holder is.
branches = Table(
    "branches",
    metadata,
    session_key(),
    Column(
        "holder",
        BigInteger,
        ForeignKey("sessions.pk", ondelete="CASCADE", name="branches_holder_fk"),
        primary_key=True,
        index=True,
    ),
    Column("first_seq", Integer, nullable=False),
    Column("tokens", BigInteger, nullable=False),
    Column("last_pin", Integer, nullable=False, comment="The highest number of a pin that stayed in the session"),
    Column("expires_at", DateTime(timezone=True), nullable=False, index=True),
)

# How the proxy finds a session again: see `store/proxy_links.py`.
proxy_links = Table(
    "proxy_links",
    metadata,
    session_key(),
    Column("client", LargeBinary, unique=True, comment="A hash of the client's own id for the conversation"),
    Column("opening", LargeBinary, index=True, comment="A hash of the first message after the system prompt"),
    Column("tip", LargeBinary, index=True, comment="For an unnamed session, a hash of the last request's history"),
    Column("has_tools", Boolean, nullable=False, comment="Whether any of its requests offered tools"),
    Column("steps", Integer, nullable=False, comment="Its first few requests, counted"),
)

# Snapshots of the memory, which only an erasure changes. `memory` is the structure, and `text` is its full rendering.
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
    counter_column("input_tokens"),
    counter_column("output_tokens"),
    Column("reasons", JsonText(tuple[str, ...]), nullable=False, comment="Why it was held"),
    time_column("created_at"),
    Column("text", JsonText(str), nullable=False),
    Column("memory", JsonText(Memory), nullable=False),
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

# The fact history: the facts that each version added or retracted.
facts = Table(
    "facts",
    metadata,
    Column("session", BigInteger, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("learned", JsonText(tuple[Fact, ...]), nullable=False),
    Column("retracted", JsonText(tuple[Fact, ...]), nullable=False, comment="Found false by an audit"),
    ForeignKeyConstraint(["session", "version"], ["versions.session", "versions.number"], ondelete="CASCADE"),
)

# The turns at which the topic may have changed. `first` is the first turn of the new topic.
topics = Table(
    "topics",
    metadata,
    session_key(),
    Column("first", Integer, primary_key=True),
    Column("title", Text, nullable=False),
    Column("probability", Float, nullable=False),
    Column("starts", Boolean, nullable=False, comment="Whether a new topic is judged to start here"),
    Column("doubtful", Boolean, nullable=False, comment="No model has confirmed that judgement yet"),
    Column("seen_through", Integer, nullable=False, comment="The last turn that was read to judge and title it"),
)

# The stored folds. `room` is the reader's token limit, and `plan` is a `context.plan.Fold` as JSON.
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

# The work that is owed. A row exists only while its job is waiting, running or deferred: see `store/jobs.py`.
jobs = Table(
    "jobs",
    metadata,
    session_key(),
    Column("kind", Text, primary_key=True),
    counter_column(
        "asked", "Advances with each new reason to run, so that one arriving mid-run is not lost", BigInteger
    ),
    Column("deferred", Boolean, nullable=False, server_default="false"),
    counter_column("attempts", "Runs started since the last successful one"),
    time_column("owed_at"),
    time_column("due_at"),
    time_column("woken_at"),
    Column("lease", Text),
    Column("lease_until", DateTime(timezone=True)),
)

_SPEND = ("calls", "failures", "input_tokens", "output_tokens")

# The model calls and tokens of each session, by tier.
session_spend = Table(
    "session_spend",
    metadata,
    session_key(),
    Column("tier", Text, primary_key=True),
    *(counter_column(name, kind=BigInteger) for name in _SPEND),
)

# The same totals for each tenant and UTC day. The daily cap is checked against them.
tenant_spend = Table(
    "tenant_spend",
    metadata,
    Column("tenant", Text, primary_key=True),
    Column("day", Date, primary_key=True),
    Column("tier", Text, primary_key=True),
    *(counter_column(name, kind=BigInteger) for name in _SPEND),
)

# Token totals over all reads of a session's context. `usage.savings.Readings` explains the columns.
readings = Table(
    "readings",
    metadata,
    session_key(),
    *(counter_column(name, kind=BigInteger) for name in ("reads", "served", "served_cached", "full", "full_cached")),
    Column("latest", JsonText(), comment="The last read, whose prefix the next one may share"),
)


# The search index: one row for each passage of a turn.
chunks = Table(
    "chunks",
    metadata,
    Column("session", BigInteger, primary_key=True),
    Column("seq", Integer, primary_key=True),
    Column("number", Integer, primary_key=True, comment="The passage's position in its turn, from 0"),
    Column("last", Boolean, nullable=False, comment="Whether this is the turn's last passage"),
    Column("role", Text, nullable=False),
    Column("speaker", Text, nullable=False),
    Column("said_at", DateTime(timezone=True), nullable=False, comment="The turn's created_at, or else its posted_at"),
    Column("text", Text, nullable=False, comment="With secrets masked"),
    Column("terms", LargeBinary, nullable=False, comment="The CRC-32 of each term"),
    Column("embedder", Text, nullable=False),
    Column("embedding", HALFVEC(), nullable=False),
    Column("user_keys", ARRAY(Integer), comment="Its terms in its user's inverted index"),
    Index(
        None,
        "user_keys",
        postgresql_using="gin",
        postgresql_with=SMALL_PENDING_LIST,
        postgresql_where=text("user_keys IS NOT NULL"),
    ),
    ForeignKeyConstraint(["session", "seq"], ["turns.session", "turns.seq"], ondelete="CASCADE"),
)


# The result of each check of the memory against the original turns.
audits = Table(
    "audits",
    metadata,
    session_key(),
    Column("number", Integer, primary_key=True),
    Column("from_seq", Integer, nullable=False),
    Column("through_seq", Integer, nullable=False),
    counter_column("version", "The version that was audited"),
    counter_column("repair", "The version that repaired it, or 0"),
    Column("author", Text, nullable=False, server_default="local"),
    counter_column("compared_through", "How far the strong tier had audited once this audit was done"),
    counter_column("serious", "How many of its findings are serious"),
    counter_column("input_tokens"),
    counter_column("output_tokens"),
    time_column("created_at"),
    Column("findings", JsonText(tuple[Finding, ...]), nullable=False, server_default="[]"),
)

# The spans of turns that the strong tier has audited, with the titles that the archive job uses.
audited_spans = Table(
    "audited_spans",
    metadata,
    Column("session", BigInteger, primary_key=True),
    Column("last", Integer, primary_key=True),
    Column("span", JsonText(AuditedSpan), nullable=False),
    ForeignKeyConstraint(["session", "last"], ["turns.session", "turns.seq"], ondelete="CASCADE"),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True, comment="Names the key in lists and logs; no part of the secret"),
    Column("hash", LargeBinary, nullable=False, unique=True, comment="SHA-256 of the secret"),
    Column("tenant", Text, nullable=False),
    Column("read_only", Boolean, nullable=False),
    Column("name", Text, nullable=False),
    time_column("created_at"),
    Column("revoked_at", DateTime(timezone=True), comment="The row stays, so revoking never turns authentication off"),
)


# The progress of a session's import, so that an interrupted one can be resumed.
imports = Table(
    "imports",
    metadata,
    session_key(),
    Column("file", Text, nullable=False, comment="A hash of the export file"),
    Column("records", Integer, nullable=False, comment="How many of the file's records are stored"),
    Column("done", Boolean, nullable=False),
    Column(
        "state", Text, nullable=False, comment="The session's counters after the last batch, to detect other writes"
    ),
)
