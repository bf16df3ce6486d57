"""The search index. A chunk hangs from its turn and nothing is aggregated, so a rewind leaves it right."""

from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import BigInteger, Boolean, Column, DateTime, ForeignKeyConstraint, Integer, LargeBinary, Table, Text

from foldline_core.embedding import DIMENSIONS
from foldline_core.store.tables import metadata

chunks = Table(
    "chunks",
    metadata,
    Column("session", BigInteger, primary_key=True),
    Column("seq", Integer, primary_key=True),
    Column("number", Integer, primary_key=True, comment="Its place in the turn, from 0"),
    Column("last", Boolean, nullable=False, comment="The turn ends here"),
    Column("role", Text, nullable=False),
    Column("speaker", Text, nullable=False),
    Column("said_at", DateTime(timezone=True), nullable=False, comment="The turn's created_at, or else its posted_at"),
    Column("text", Text, nullable=False, comment="With secrets masked"),
    Column("terms", LargeBinary, nullable=False, comment="The CRC-32 of each term"),
    Column("embedder", Text, nullable=False),
    Column("embedding", HALFVEC(DIMENSIONS), nullable=False),
    ForeignKeyConstraint(["session", "seq"], ["turns.session", "turns.seq"], ondelete="CASCADE"),
)
