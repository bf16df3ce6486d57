"""Add corrections, erasures and branches, the link from a sub-agent to its parent, and a session's rejected version."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

COUNTERS = (
    ("rejected", "The rejected version that summarizing is stopped at, or 0"),
    ("last_erased", "The highest turn number in erasures, or 0"),
    ("erased_at", "The newest turn when a turn was last erased"),
)


def upgrade() -> None:
    for name, comment in COUNTERS:
        op.add_column("sessions", sa.Column(name, sa.Integer(), server_default="0", nullable=False, comment=comment))
    op.add_column("sessions", sa.Column("parent_id", sa.Text(collation="C"), comment="The policy's parent"))
    op.add_column(
        "sessions",
        sa.Column("branch_of", sa.BigInteger(), comment="For a branch's holder, the row that has the earlier turns"),
    )
    op.create_foreign_key("sessions_sessions_fk", "sessions", "sessions", ["branch_of"], ["pk"], ondelete="CASCADE")
    op.create_index(
        "sessions_branch_of_ix", "sessions", ["branch_of"], postgresql_where=sa.text("branch_of IS NOT NULL")
    )
    op.create_index(
        "sessions_tenant_parent_id_ix",
        "sessions",
        ["tenant", "parent_id"],
        postgresql_where=sa.text("parent_id IS NOT NULL"),
    )
    op.execute(
        """
        UPDATE sessions SET rejected = latest.number
        FROM (
            SELECT session, parent, max(number) AS number FROM versions
            WHERE status = 'rejected' AND kind = 'incremental' GROUP BY session, parent
        ) AS latest
        WHERE latest.session = sessions.pk AND latest.parent = sessions.version AND sessions.held = 0
            AND sessions.policy_json LIKE '%"review": true%'
        """
    )
    op.create_table(
        "corrections",
        sa.Column("session", sa.BigInteger(), nullable=False),
        sa.Column("item", sa.Text(), nullable=False),
        sa.Column("seq", sa.Integer(), nullable=False, comment="The last turn that the line is about"),
        sa.Column("correction", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["session", "seq"], ["turns.session", "turns.seq"], name="corrections_turns_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("session", "seq", "item", name="corrections_pk"),
    )
    op.create_table(
        "erasures",
        sa.Column("session", sa.BigInteger(), nullable=False),
        sa.Column("seq", sa.Integer(), nullable=False, comment="0 for a message that is recognized at any place"),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["session"], ["sessions.pk"], name="erasures_sessions_fk", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session", "seq", "fingerprint", name="erasures_pk"),
    )
    op.create_table(
        "branches",
        sa.Column("session", sa.BigInteger(), nullable=False),
        sa.Column("holder", sa.BigInteger(), nullable=False),
        sa.Column("first_seq", sa.Integer(), nullable=False),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
        sa.Column(
            "last_pin", sa.Integer(), nullable=False, comment="The highest number of a pin that stayed in the session"
        ),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["session"], ["sessions.pk"], name="branches_sessions_fk", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["holder"], ["sessions.pk"], name="branches_holder_fk", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session", "holder", name="branches_pk"),
    )
    op.create_index("branches_holder_ix", "branches", ["holder"])
    op.create_index("branches_expires_at_ix", "branches", ["expires_at"])
