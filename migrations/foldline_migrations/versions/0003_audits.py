"""Audits, and what the models have read and still owe."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "audits",
        sa.Column("session", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("from_seq", sa.Integer(), nullable=False),
        sa.Column("through_seq", sa.Integer(), nullable=False),
        sa.Column("version", sa.Integer(), server_default="0", nullable=False, comment="The version that was audited"),
        sa.Column(
            "repair",
            sa.Integer(),
            server_default="0",
            nullable=False,
            comment="The version that put it right, if one was needed",
        ),
        sa.Column("author", sa.Text(), server_default="local", nullable=False),
        sa.Column(
            "compared_through",
            sa.Integer(),
            server_default="0",
            nullable=False,
            comment="How far the strong tier had audited once this audit was done",
        ),
        sa.Column(
            "serious", sa.Integer(), server_default="0", nullable=False, comment="How many of its findings are serious"
        ),
        sa.Column("input_tokens", sa.Integer(), server_default="0", nullable=False),
        sa.Column("output_tokens", sa.Integer(), server_default="0", nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("findings", sa.Text(), server_default="[]", nullable=False),
        sa.ForeignKeyConstraint(["session"], ["sessions.pk"], name=op.f("audits_sessions_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session", "number", name=op.f("audits_pk")),
    )
    op.create_table(
        "passages",
        sa.Column("session", sa.BigInteger(), nullable=False),
        sa.Column("last", sa.Integer(), nullable=False),
        sa.Column("passage", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["session", "last"], ["turns.session", "turns.seq"], name=op.f("passages_turns_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("session", "last", name=op.f("passages_pk")),
    )
    op.create_table(
        "stopgaps",
        sa.Column("session", sa.BigInteger(), nullable=False),
        sa.Column("last", sa.Integer(), nullable=False),
        sa.Column(
            "first", sa.Integer(), nullable=False, comment="The local tier folded these turns while no model answered"
        ),
        sa.ForeignKeyConstraint(
            ["session", "last"], ["turns.session", "turns.seq"], name=op.f("stopgaps_turns_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("session", "last", name=op.f("stopgaps_pk")),
    )
