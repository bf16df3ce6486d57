"""Mark the turns that hold a provider's state, and add the turn at which a session was last read with a query."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    comment = "It holds state that no summary can stand in for"
    op.add_column("turns", sa.Column("lasting", sa.Boolean(), server_default="false", nullable=False, comment=comment))
    op.execute(
        """
        UPDATE turns SET lasting = true
        WHERE format IN ('responses', 'anthropic')
            AND body ~ '"type":"(compaction|agent_message|additional_tools|tool_search_output|tool_reference)"'
        """
    )
    op.create_index("turns_lasting_ix", "turns", ["session", "seq"], postgresql_where=sa.text("lasting"))
    comment = "The newest turn when a read last recalled for a query"
    op.add_column(
        "sessions", sa.Column("queried_at", sa.Integer(), server_default="0", nullable=False, comment=comment)
    )
