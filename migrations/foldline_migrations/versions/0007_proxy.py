"""Add the links by which the proxy finds a session again."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "proxy_links",
        sa.Column("session", sa.BigInteger(), nullable=False),
        sa.Column("client", sa.LargeBinary(), comment="A hash of the client's own id for the conversation"),
        sa.Column("opening", sa.LargeBinary(), comment="A hash of the first message after the system prompt"),
        sa.Column("tip", sa.LargeBinary(), comment="For an unnamed session, a hash of the last request's history"),
        sa.Column("has_tools", sa.Boolean(), nullable=False, comment="Whether any of its requests offered tools"),
        sa.Column("steps", sa.Integer(), nullable=False, comment="Its first few requests, counted"),
        sa.ForeignKeyConstraint(["session"], ["sessions.pk"], name="proxy_links_sessions_fk", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session", name="proxy_links_pk"),
        sa.UniqueConstraint("client", name="proxy_links_client_uq"),
    )
    op.create_index("proxy_links_opening_ix", "proxy_links", ["opening"])
    op.create_index("proxy_links_tip_ix", "proxy_links", ["tip"])
