"""The declarations of the tables for long-term memory. A `scope` is a hash from `longterm/scopes.py`."""

from typing import Any

from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Float,
    ForeignKey,
    ForeignKeyConstraint,
    Identity,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY

from foldline_core.memory.items import Item
from foldline_core.memory.snapshot import Fact
from foldline_core.search.embedding import DIMENSIONS
from foldline_core.store.columns import SMALL_PENDING_LIST, JsonText, counter_column, time_column
from foldline_core.store.tables import metadata


def _from_a_turn() -> tuple[Any, ...]:
    """Return the columns and constraints of a row that one of a user's turns gave."""
    return (
        Column("pk", BigInteger, Identity(), primary_key=True),
        Column("session", BigInteger, nullable=False),
        Column("seq", Integer, nullable=False),
        Column("scope", BigInteger, nullable=False),
        Column("said_at", DateTime(timezone=True), nullable=False),
        ForeignKeyConstraint(["session", "seq"], ["turns.session", "turns.seq"], ondelete="CASCADE"),
        Index(None, "session", "seq"),
        Index(None, "scope", "said_at"),
    )


def _insert_key() -> tuple[Column[int], ...]:
    names = (("session", BigInteger), ("room", Integer), ("fold", Integer), ("request", Integer))
    return tuple(Column(name, kind, primary_key=True) for name, kind in names)


# What lasts about each user. `longterm.notes.UserNote` explains the columns.
user_notes = Table(
    "user_notes",
    metadata,
    *_from_a_turn(),
    Column("id", Text, nullable=False),
    Column("item", JsonText(Item), nullable=False),
    Column("text", JsonText(str), nullable=False),
    Column("author", Text, nullable=False),
    Column("weight", Float, nullable=False),
    Column("rank", Float, nullable=False),
    Column("consolidated", Boolean, nullable=False),
    Column("replaced_by", BigInteger, ForeignKey("user_notes.pk", ondelete="SET NULL")),
    UniqueConstraint("session", "id"),
    Index(None, "scope", "rank"),
    Index(None, "replaced_by", postgresql_where=text("replaced_by IS NOT NULL")),
)

# The facts about each user's entities. `subject` and `object` are the scopes of the entities that a fact names.
statements = Table(
    "statements",
    metadata,
    *_from_a_turn(),
    Column("subject", BigInteger, nullable=False, index=True),
    Column("object", BigInteger, index=True),
    Column("fact", JsonText(Fact), nullable=False),
)

# The knowledge bases. `store/knowledge.py` explains what a holder is.
bases = Table(
    "bases",
    metadata,
    Column("holder", BigInteger, ForeignKey("sessions.pk", ondelete="CASCADE"), primary_key=True),
    Column("tenant", Text, nullable=False),
    Column("name", Text(collation="C"), nullable=False),
    UniqueConstraint("tenant", "name"),
)

documents = Table(
    "documents",
    metadata,
    Column("pk", BigInteger, Identity(), primary_key=True),
    Column("base", BigInteger, ForeignKey("bases.holder", ondelete="CASCADE"), nullable=False),
    Column("id", Text(collation="C"), nullable=False),
    Column("title", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("characters", Integer, nullable=False),
    counter_column("passages"),
    Column("indexed", Boolean, nullable=False, server_default="false"),
    time_column("updated_at"),
    UniqueConstraint("base", "id"),
    Index(None, "base", "pk", postgresql_where=text("NOT indexed")),
)

# The documents' search index. `embedding` has the embedder's own width, and `sketch` is its projection for the index.
passages = Table(
    "passages",
    metadata,
    Column("pk", BigInteger, Identity(), primary_key=True),
    Column("base", BigInteger, nullable=False),
    Column("document", BigInteger, ForeignKey("documents.pk", ondelete="CASCADE"), nullable=False, index=True),
    Column("number", Integer, nullable=False),
    Column("heading", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("terms", LargeBinary, nullable=False),
    Column("term_keys", ARRAY(Integer), nullable=False),
    Column("embedder", Text(collation="C"), nullable=False, server_default=""),
    Column("embedding", LargeBinary),
    Column("sketch", HALFVEC(DIMENSIONS)),
    Index(None, "base", "embedder"),
    Index(None, "term_keys", postgresql_using="gin", postgresql_with=SMALL_PENDING_LIST),
    Index(
        None,
        "sketch",
        postgresql_using="hnsw",
        postgresql_with={"ef_construction": 32},
        postgresql_ops={"sketch": "halfvec_cosine_ops"},
    ),
)

# Each fold's inserts, and their lines. `context/inserts.py` explains both. `lines` is how many an insert started with.
inserts = Table(
    "inserts",
    metadata,
    *_insert_key(),
    *(Column(name, Integer, nullable=False) for name in ("at_seq", "after", "lines")),
    ForeignKeyConstraint(
        ["session", "room", "fold"], ["folds.session", "folds.room", "folds.number"], ondelete="CASCADE"
    ),
)

loans = Table(
    "loans",
    metadata,
    *_insert_key(),
    Column("position", Integer, primary_key=True),
    Column("text", JsonText(str), nullable=False),
    Column("source", BigInteger),
    Column("seq", Integer),
    Column("document", BigInteger, ForeignKey("documents.pk", ondelete="CASCADE"), index=True),
    ForeignKeyConstraint(["session", "room", "fold", "request"], list(inserts.primary_key), ondelete="CASCADE"),
    ForeignKeyConstraint(["source", "seq"], ["turns.session", "turns.seq"], ondelete="CASCADE"),
    Index(None, "source", "seq"),
)
