"""The record of audits, and what the models have read and still owe."""

from sqlalchemy import BigInteger, Column, ForeignKeyConstraint, Integer, Table, Text

from foldline_core.memory.findings import Finding
from foldline_core.passages import Passage
from foldline_core.store.tables import Packed, metadata, moment, session_key, tally

audits = Table(
    "audits",
    metadata,
    session_key(),
    Column("number", Integer, primary_key=True),
    Column("from_seq", Integer, nullable=False),
    Column("through_seq", Integer, nullable=False),
    tally("version", "The version that was audited"),
    tally("repair", "The version that put it right, if one was needed"),
    Column("author", Text, nullable=False, server_default="local"),
    tally("compared_through", "How far the strong tier had audited once this audit was done"),
    tally("serious", "How many of its findings are serious"),
    tally("input_tokens"),
    tally("output_tokens"),
    moment("created_at"),
    Column("findings", Packed(tuple[Finding, ...]), nullable=False, server_default="[]"),
)

passages = Table(
    "passages",
    metadata,
    Column("session", BigInteger, primary_key=True),
    Column("last", Integer, primary_key=True),
    Column("passage", Packed(Passage), nullable=False),
    ForeignKeyConstraint(["session", "last"], ["turns.session", "turns.seq"], ondelete="CASCADE"),
)

stopgaps = Table(
    "stopgaps",
    metadata,
    Column("session", BigInteger, primary_key=True),
    Column("last", Integer, primary_key=True),
    Column("first", Integer, nullable=False, comment="The local tier folded these turns while no model answered"),
    ForeignKeyConstraint(["session", "last"], ["turns.session", "turns.seq"], ondelete="CASCADE"),
)
