"""Sessions, their turns, and the memory and work that hang from them."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "sessions",
        sa.Column(
            "pk",
            sa.BigInteger(),
            sa.Identity(always=False),
            nullable=False,
            comment="Never reused, so late work finds nothing",
        ),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(collation="C"), nullable=False),
        sa.Column("user_id", sa.Text(), nullable=True),
        sa.Column("format", sa.Text(), nullable=True, comment="Of the first POST"),
        sa.Column(
            "policy_json", sa.Text(), server_default="{}", nullable=False, comment="Only the fields that the caller set"
        ),
        sa.Column(
            "epoch",
            sa.Integer(),
            server_default="0",
            nullable=False,
            comment="Advances when turns or versions are taken back; work begun before is void",
        ),
        sa.Column(
            "revision",
            sa.Integer(),
            server_default="0",
            nullable=False,
            comment="Advances when every standing fold must end",
        ),
        sa.Column("last_seq", sa.Integer(), server_default="0", nullable=False),
        sa.Column("total_tokens", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("rounds", sa.Integer(), server_default="0", nullable=False),
        sa.Column("ending", sa.Text(), server_default="", nullable=False, comment="How the last turn ends its group"),
        sa.Column(
            "prompt_turns",
            sa.Integer(),
            server_default="0",
            nullable=False,
            comment="How many leading turns are the system prompt",
        ),
        sa.Column(
            "prompt",
            sa.Integer(),
            server_default="0",
            nullable=False,
            comment="The current row of prompts; 0 while the leading turns stand",
        ),
        sa.Column("version", sa.Integer(), server_default="0", nullable=False, comment="The latest active version"),
        sa.Column("versions_made", sa.Integer(), server_default="0", nullable=False),
        sa.Column(
            "held", sa.Integer(), server_default="0", nullable=False, comment="The version that waits for review"
        ),
        sa.Column("through_seq", sa.Integer(), server_default="0", nullable=False, comment="The fold line"),
        sa.Column("folds_made", sa.Integer(), server_default="0", nullable=False),
        sa.Column("indexed_through", sa.Integer(), server_default="0", nullable=False),
        sa.Column("topics_through", sa.Integer(), server_default="0", nullable=False),
        sa.Column("audited_through", sa.Integer(), server_default="0", nullable=False),
        sa.Column(
            "compact_through",
            sa.Integer(),
            server_default="0",
            nullable=False,
            comment="Work on turns up to here is due, whatever the triggers and costs say",
        ),
        sa.Column("last_error", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("active_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.CheckConstraint(
            "through_seq <= last_seq AND indexed_through <= last_seq", name="work_stays_behind_the_turns"
        ),
        sa.PrimaryKeyConstraint("pk", name=op.f("sessions_pk")),
        sa.UniqueConstraint("tenant", "id", name=op.f("sessions_tenant_id_uq")),
    )
    op.create_index(
        op.f("sessions_tenant_user_id_ix"),
        "sessions",
        ["tenant", "user_id"],
        unique=False,
        postgresql_where=sa.text("user_id IS NOT NULL"),
    )
    op.create_table(
        "folds",
        sa.Column("session", sa.BigInteger(), nullable=False),
        sa.Column("room", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("at_seq", sa.Integer(), nullable=False),
        sa.Column("plan", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["session"], ["sessions.pk"], name=op.f("folds_sessions_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session", "room", "number", name=op.f("folds_pk")),
    )
    op.create_table(
        "jobs",
        sa.Column("session", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column(
            "asked",
            sa.BigInteger(),
            server_default="0",
            nullable=False,
            comment="Advances with each new reason to run, so that one arriving mid-run is not lost",
        ),
        sa.Column("deferred", sa.Boolean(), server_default="false", nullable=False),
        sa.Column(
            "attempts",
            sa.Integer(),
            server_default="0",
            nullable=False,
            comment="Runs begun since the last one that ended well",
        ),
        sa.Column("owed_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("woken_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("lease", sa.Text(), nullable=True),
        sa.Column("lease_until", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["session"], ["sessions.pk"], name=op.f("jobs_sessions_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session", "kind", name=op.f("jobs_pk")),
    )
    op.create_table(
        "pins",
        sa.Column("session", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=True),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("seq", sa.Integer(), nullable=True, comment="The pinned turn, if it came as a message"),
        sa.Column("at_seq", sa.Integer(), nullable=False, comment="The newest turn when it was set"),
        sa.Column(
            "dismisses", sa.Text(), nullable=True, comment="Not a pin, but the removal of this pin of the workers"
        ),
        sa.Column("removed", sa.Boolean(), server_default="false", nullable=False),
        sa.ForeignKeyConstraint(["session"], ["sessions.pk"], name=op.f("pins_sessions_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session", "number", name=op.f("pins_pk")),
    )
    op.create_table(
        "prompts",
        sa.Column("session", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("at_seq", sa.Integer(), nullable=False, comment="Served from this turn on"),
        sa.Column("format", sa.Text(), nullable=False),
        sa.Column("reposted", sa.Boolean(), nullable=False, comment="It came as leading turns, not as a system field"),
        sa.Column("messages", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["session"], ["sessions.pk"], name=op.f("prompts_sessions_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session", "number", name=op.f("prompts_pk")),
    )
    op.create_table(
        "receipts",
        sa.Column("session", sa.BigInteger(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False, comment="The Idempotency-Key"),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("first_seq", sa.Integer(), nullable=False),
        sa.Column("last_seq", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["session"], ["sessions.pk"], name=op.f("receipts_sessions_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session", "key", name=op.f("receipts_pk")),
    )
    op.create_table(
        "topics",
        sa.Column("session", sa.BigInteger(), nullable=False),
        sa.Column("first", sa.Integer(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("probability", sa.Float(), nullable=False),
        sa.Column("starts", sa.Boolean(), nullable=False, comment="The present verdict on this shift"),
        sa.Column("doubtful", sa.Boolean(), nullable=False, comment="A model has yet to confirm the verdict"),
        sa.Column(
            "seen_through", sa.Integer(), nullable=False, comment="The last turn that the verdict and title rest on"
        ),
        sa.ForeignKeyConstraint(["session"], ["sessions.pk"], name=op.f("topics_sessions_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session", "first", name=op.f("topics_pk")),
    )
    op.create_table(
        "turns",
        sa.Column("session", sa.BigInteger(), nullable=False),
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("format", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("opens", sa.Boolean(), nullable=False, comment="A group starts here"),
        sa.Column("round", sa.Integer(), nullable=False),
        sa.Column("tokenizer", sa.Text(), nullable=False),
        sa.Column("tokens", sa.Integer(), nullable=False),
        sa.Column("total_tokens", sa.BigInteger(), nullable=False, comment="Of this turn and all before it"),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            nullable=True,
            comment="As the caller gave it: the clock time there, labelled UTC",
        ),
        sa.Column("posted_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("body", sa.Text(), nullable=False, comment="The message as posted, as JSON"),
        sa.Column("clip", sa.Text(), nullable=True, comment="A bounded stand-in for a big message"),
        sa.CheckConstraint("seq >= 1", name="turns_count_from_one"),
        sa.ForeignKeyConstraint(["session"], ["sessions.pk"], name=op.f("turns_sessions_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session", "seq", name=op.f("turns_pk")),
    )
    op.create_index(
        "turns_request_ix", "turns", ["session", "seq"], unique=False, postgresql_where=sa.text("kind = 'request'")
    )
    op.create_index(
        "turns_system_ix", "turns", ["session", "seq"], unique=False, postgresql_where=sa.text("kind = 'system'")
    )
    op.create_table(
        "versions",
        sa.Column("session", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("parent", sa.Integer(), nullable=False),
        sa.Column(
            "made_from",
            sa.Integer(),
            nullable=False,
            comment="Its parent or, for a repair, the version that it replaces",
        ),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("from_seq", sa.Integer(), nullable=False),
        sa.Column("through_seq", sa.Integer(), nullable=False),
        sa.Column("at_seq", sa.Integer(), nullable=False, comment="The newest turn when it was published"),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("input_tokens", sa.Integer(), server_default="0", nullable=False),
        sa.Column("output_tokens", sa.Integer(), server_default="0", nullable=False),
        sa.Column("reasons", sa.Text(), nullable=False, comment="Why it was held"),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("memory", sa.Text(), nullable=False),
        sa.CheckConstraint("status IN ('active', 'held', 'superseded', 'rejected')", name="versions_status_is_known"),
        sa.CheckConstraint("parent < number", name="versions_follow_their_parent"),
        sa.ForeignKeyConstraint(["session"], ["sessions.pk"], name=op.f("versions_sessions_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session", "number", name=op.f("versions_pk")),
    )
    op.create_index(
        "versions_form_one_line",
        "versions",
        ["session", "parent"],
        unique=True,
        postgresql_where=sa.text("status IN ('active', 'held')"),
    )
    op.create_table(
        "digests",
        sa.Column("session", sa.BigInteger(), nullable=False),
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("by_part", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["session", "seq"], ["turns.session", "turns.seq"], name=op.f("digests_turns_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("session", "seq", name=op.f("digests_pk")),
    )
    op.create_table(
        "facts",
        sa.Column("session", sa.BigInteger(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("learned", sa.Text(), nullable=False),
        sa.Column("retracted", sa.Text(), nullable=False, comment="Found false by an audit"),
        sa.ForeignKeyConstraint(
            ["session", "version"],
            ["versions.session", "versions.number"],
            name=op.f("facts_versions_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("session", "version", name=op.f("facts_pk")),
    )
