"""API keys."""

from sqlalchemy import Boolean, Column, DateTime, LargeBinary, Table, Text

from foldline_core.store.tables import metadata, moment

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True, comment="Names the key in lists and logs; no part of the secret"),
    Column("hash", LargeBinary, nullable=False, unique=True, comment="SHA-256 of the secret"),
    Column("tenant", Text, nullable=False),
    Column("read_only", Boolean, nullable=False),
    Column("name", Text, nullable=False),
    moment("created_at"),
    Column("revoked_at", DateTime(timezone=True), comment="The row stays, so that the server stays closed"),
)
