"""Add `error_source`, replace the `stopgaps` table, rename `passages` to `audited_spans`, and reword comments."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

COLUMN_COMMENTS = (
    ("sessions", "through_seq", "The last turn that the latest active version summarizes"),
    ("sessions", "revision", "Advances when every stored fold must be replaced"),
    ("sessions", "pk", "Never reused, even if the session's id is"),
    ("sessions", "format", "The message format of the first POST"),
    ("sessions", "epoch", "Advances at each rewind or rollback, which cancels the work in progress"),
    ("sessions", "prompt", "The number of the current row of prompts; 0 if the prompt was never replaced"),
    ("sessions", "held", "The version that is held for review, or 0"),
    ("turns", "total_tokens", "The tokens of this and all earlier turns"),
    ("turns", "created_at", "The speaker's local time, with its offset replaced by UTC"),
    ("turns", "clip", "For a big message, a shortened copy that is cheap to load"),
    ("pins", "dismisses", "If set, the row is no pin: it hides the worker-made pin with this id"),
    ("topics", "starts", "Whether a new topic is judged to start here"),
    ("topics", "doubtful", "No model has confirmed that judgement yet"),
    ("topics", "seen_through", "The last turn that was read to judge and title it"),
    ("jobs", "attempts", "Runs started since the last successful one"),
    ("chunks", "number", "The passage's position in its turn, from 0"),
    ("chunks", "last", "Whether this is the turn's last passage"),
    ("audits", "repair", "The version that repaired it, or 0"),
    ("api_keys", "revoked_at", "The row stays, so revoking never turns authentication off"),
    ("imports", "file", "A hash of the export file"),
    ("imports", "records", "How many of the file's records are stored"),
    ("imports", "state", "The session's counters after the last batch, to detect other writes"),
)


def upgrade() -> None:
    op.add_column(
        "sessions",
        sa.Column("error_source", sa.Text(), comment="The job, tier or cap whose next success clears last_error"),
    )
    # Existing errors give their source only in their wording: "The daily cap", "The NAME job" or "The NAME model".
    op.execute(
        """
        UPDATE sessions SET error_source = CASE
            WHEN last_error LIKE 'The daily cap %' THEN 'cap'
            ELSE substring(last_error FROM '^The ([a-z]+) [jm]')
        END
        WHERE last_error IS NOT NULL
        """
    )

    # `stopgaps` listed the summarized turns that no model had read. The first of them becomes the memory's
    # `unread_from`. The JSON is edited as text, because Postgres's JSON functions refuse an escaped NUL.
    op.execute(
        """
        UPDATE versions SET memory = '{"unread_from": ' || waiting.first || ',' || substr(versions.memory, 2)
        FROM sessions, (SELECT session, min(first) AS first FROM stopgaps GROUP BY session) AS waiting
        WHERE sessions.pk = waiting.session
            AND versions.session = waiting.session
            AND versions.number IN (sessions.version, sessions.held)
            AND versions.through_seq >= waiting.first
        """
    )
    op.drop_table("stopgaps")

    op.rename_table("passages", "audited_spans")
    op.alter_column("audited_spans", "passage", new_column_name="span")
    op.execute("ALTER TABLE audited_spans RENAME CONSTRAINT passages_pk TO audited_spans_pk")
    op.execute("ALTER TABLE audited_spans RENAME CONSTRAINT passages_turns_fk TO audited_spans_turns_fk")

    for table, column, comment in COLUMN_COMMENTS:
        op.alter_column(table, column, comment=comment)
