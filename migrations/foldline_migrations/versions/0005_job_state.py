"""Store what an error came from, move stopgaps into the memory, and rename passages to audited spans."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column(
        "sessions",
        sa.Column("error_source", sa.Text(), comment="The job, tier or cap whose next success clears last_error"),
    )
    # Up to revision 0004, only an error's wording told where it came from.
    op.execute(
        """
        UPDATE sessions SET error_source = CASE
            WHEN last_error LIKE 'The daily cap %' THEN 'cap'
            ELSE substring(last_error FROM '^The ([a-z]+) [jm]')
        END
        WHERE last_error IS NOT NULL
        """
    )

    # A memory may hold an escaped NUL, which Postgres's JSON functions refuse, so it is edited as text.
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

    op.alter_column("sessions", "through_seq", comment="The last turn that the latest active version summarizes")
    op.alter_column("sessions", "revision", comment="Advances when every stored fold must be replaced")
