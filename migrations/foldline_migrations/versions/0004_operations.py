"""Keys, spend, statistics and imports."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "api_keys",
        sa.Column("id", sa.Text(), nullable=False, comment="Names the key in lists and logs; no part of the secret"),
        sa.Column("hash", sa.LargeBinary(), nullable=False, comment="SHA-256 of the secret"),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("read_only", sa.Boolean(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column(
            "revoked_at",
            sa.DateTime(timezone=True),
            nullable=True,
            comment="The row stays, so that the server stays closed",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("api_keys_pk")),
        sa.UniqueConstraint("hash", name=op.f("api_keys_hash_uq")),
    )
    op.create_table(
        "tenant_spend",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("tier", sa.Text(), nullable=False),
        sa.Column("calls", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("failures", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("input_tokens", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("output_tokens", sa.BigInteger(), server_default="0", nullable=False),
        sa.PrimaryKeyConstraint("tenant", "day", "tier", name=op.f("tenant_spend_pk")),
    )
    op.create_table(
        "imports",
        sa.Column("session", sa.BigInteger(), nullable=False),
        sa.Column("file", sa.Text(), nullable=False, comment="What tells this export from another"),
        sa.Column("records", sa.Integer(), nullable=False, comment="How many are stored"),
        sa.Column("done", sa.Boolean(), nullable=False),
        sa.Column(
            "state",
            sa.Text(),
            nullable=False,
            comment="Of the session as the import left it, so that other writers show",
        ),
        sa.ForeignKeyConstraint(["session"], ["sessions.pk"], name=op.f("imports_sessions_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session", name=op.f("imports_pk")),
    )
    op.create_table(
        "readings",
        sa.Column("session", sa.BigInteger(), nullable=False),
        sa.Column("reads", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("served", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("served_cached", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("full", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("full_cached", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("latest", sa.Text(), nullable=True, comment="The last read, whose prefix the next one may share"),
        sa.ForeignKeyConstraint(["session"], ["sessions.pk"], name=op.f("readings_sessions_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session", name=op.f("readings_pk")),
    )
    op.create_table(
        "session_spend",
        sa.Column("session", sa.BigInteger(), nullable=False),
        sa.Column("tier", sa.Text(), nullable=False),
        sa.Column("calls", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("failures", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("input_tokens", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("output_tokens", sa.BigInteger(), server_default="0", nullable=False),
        sa.ForeignKeyConstraint(
            ["session"], ["sessions.pk"], name=op.f("session_spend_sessions_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("session", "tier", name=op.f("session_spend_pk")),
    )
