"""The search index."""

import sqlalchemy as sa
from alembic import op
from pgvector.sqlalchemy import HALFVEC

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute("CREATE EXTENSION IF NOT EXISTS vector")
    op.create_table(
        "chunks",
        sa.Column("session", sa.BigInteger(), nullable=False),
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False, comment="Its place in the turn, from 0"),
        sa.Column("last", sa.Boolean(), nullable=False, comment="The turn ends here"),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("speaker", sa.Text(), nullable=False),
        sa.Column(
            "said_at",
            sa.DateTime(timezone=True),
            nullable=False,
            comment="The turn's created_at, or else its posted_at",
        ),
        sa.Column("text", sa.Text(), nullable=False, comment="With secrets masked"),
        sa.Column("terms", sa.LargeBinary(), nullable=False, comment="The CRC-32 of each term"),
        sa.Column("embedder", sa.Text(), nullable=False),
        sa.Column("embedding", HALFVEC(256), nullable=False),
        sa.ForeignKeyConstraint(
            ["session", "seq"], ["turns.session", "turns.seq"], name=op.f("chunks_turns_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("session", "seq", "number", name=op.f("chunks_pk")),
    )
