"""How far the import of an exported session has come."""

from sqlalchemy import Boolean, Column, Integer, Table, Text

from foldline_core.store.tables import metadata, session_key

imports = Table(
    "imports",
    metadata,
    session_key(),
    Column("file", Text, nullable=False, comment="What tells this export from another"),
    Column("records", Integer, nullable=False, comment="How many are stored"),
    Column("done", Boolean, nullable=False),
    Column("state", Text, nullable=False, comment="Of the session as the import left it, so that other writers show"),
)
