"""Add the notes on users, the graph, knowledge bases, a fold's inserts, and embeddings of any width."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from pgvector.sqlalchemy import HALFVEC
from sqlalchemy.dialects.postgresql import ARRAY

revision = "0009"
down_revision = "0008"

COUNTERS = (
    ("stale_from", "The first turn whose chunks may need a new embedding or new user keys, or 0"),
    ("consolidated_through", "How far the strong tier has consolidated the notes on the user"),
)
SMALL_PENDING_LIST = {"gin_pending_list_limit": 256}


def upgrade() -> None:
    _change_sessions_and_chunks()
    _create_user_tables()
    _create_knowledge_tables()
    _create_inserts()


def _column(name: str, kind: Any = sa.Integer, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def _refer(
    table: str, columns: list[str], other: str, keys: list[str], action: str = "CASCADE"
) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        columns, [f"{other}.{key}" for key in keys], name=f"{table}_{other}_fk", ondelete=action
    )


def _index(table: str, *columns: str, **options: Any) -> None:
    op.create_index(f"{table}_{'_'.join(columns)}_ix", table, list(columns), **options)


def _identity() -> sa.Column[int]:
    return sa.Column("pk", sa.BigInteger, sa.Identity(), nullable=False)


def _change_sessions_and_chunks() -> None:
    for name, comment in COUNTERS:
        op.add_column("sessions", _column(name, server_default="0", comment=comment))
    comment = "The embedder that its chunks have, or are being given"
    op.add_column("sessions", _column("embedder", sa.Text(collation="C"), server_default="", comment=comment))
    # The name of no embedder makes the workers go over a user's sessions, a few at a time, and add their keys.
    op.execute(
        "UPDATE sessions SET embedder = CASE WHEN user_id IS NULL THEN 'wordllama-l2-supercat-256' ELSE 'unknown' END"
        " WHERE indexed_through > 0"
    )
    _index("sessions", "embedder")
    op.drop_index("sessions_tenant_user_id_ix", "sessions")
    _index("sessions", "tenant", "user_id", "pk", postgresql_where=sa.text("user_id IS NOT NULL"))
    op.alter_column("chunks", "embedding", type_=HALFVEC())
    op.add_column("chunks", sa.Column("user_keys", ARRAY(sa.Integer), comment="Its terms in its user's inverted index"))
    with_keys = sa.text("user_keys IS NOT NULL")
    _index(
        "chunks", "user_keys", postgresql_using="gin", postgresql_with=SMALL_PENDING_LIST, postgresql_where=with_keys
    )


def _create_user_tables() -> None:
    op.create_table(
        "user_notes",
        _identity(),
        _column("session", sa.BigInteger),
        _column("seq"),
        _column("scope", sa.BigInteger),
        _column("id", sa.Text),
        _column("item", sa.Text),
        _column("text", sa.Text),
        _column("author", sa.Text),
        _column("weight", sa.Float),
        _column("rank", sa.Float),
        _column("said_at", sa.DateTime(timezone=True)),
        _column("consolidated", sa.Boolean),
        sa.Column("replaced_by", sa.BigInteger),
        sa.PrimaryKeyConstraint("pk", name="user_notes_pk"),
        sa.UniqueConstraint("session", "id", name="user_notes_session_id_uq"),
        _refer("user_notes", ["session", "seq"], "turns", ["session", "seq"]),
        _refer("user_notes", ["replaced_by"], "user_notes", ["pk"], "SET NULL"),
    )
    for columns in (("session", "seq"), ("scope", "rank"), ("scope", "said_at")):
        _index("user_notes", *columns)
    _index("user_notes", "replaced_by", postgresql_where=sa.text("replaced_by IS NOT NULL"))
    op.create_table(
        "statements",
        _identity(),
        _column("session", sa.BigInteger),
        _column("seq"),
        _column("said_at", sa.DateTime(timezone=True)),
        _column("scope", sa.BigInteger),
        _column("subject", sa.BigInteger),
        sa.Column("object", sa.BigInteger),
        _column("fact", sa.Text),
        sa.PrimaryKeyConstraint("pk", name="statements_pk"),
        _refer("statements", ["session", "seq"], "turns", ["session", "seq"]),
    )
    for names in (("session", "seq"), ("scope", "said_at"), ("subject",), ("object",)):
        _index("statements", *names)


def _create_knowledge_tables() -> None:
    op.create_table(
        "bases",
        _column("holder", sa.BigInteger),
        _column("tenant", sa.Text),
        _column("name", sa.Text(collation="C")),
        sa.PrimaryKeyConstraint("holder", name="bases_pk"),
        sa.UniqueConstraint("tenant", "name", name="bases_tenant_name_uq"),
        _refer("bases", ["holder"], "sessions", ["pk"]),
    )
    op.create_table(
        "documents",
        _identity(),
        _column("base", sa.BigInteger),
        _column("id", sa.Text(collation="C")),
        _column("title", sa.Text),
        _column("text", sa.Text),
        _column("characters"),
        _column("passages", server_default="0"),
        _column("indexed", sa.Boolean, server_default="false"),
        _column("updated_at", sa.DateTime(timezone=True), server_default=sa.func.now()),
        sa.PrimaryKeyConstraint("pk", name="documents_pk"),
        sa.UniqueConstraint("base", "id", name="documents_base_id_uq"),
        _refer("documents", ["base"], "bases", ["holder"]),
    )
    _index("documents", "base", "pk", postgresql_where=sa.text("NOT indexed"))
    op.create_table(
        "passages",
        _identity(),
        _column("base", sa.BigInteger),
        _column("document", sa.BigInteger),
        _column("number"),
        _column("heading", sa.Text),
        _column("text", sa.Text),
        _column("terms", sa.LargeBinary),
        _column("term_keys", ARRAY(sa.Integer)),
        _column("embedder", sa.Text(collation="C"), server_default=""),
        sa.Column("embedding", sa.LargeBinary),
        sa.Column("sketch", HALFVEC(256)),
        sa.PrimaryKeyConstraint("pk", name="passages_pk"),
        _refer("passages", ["document"], "documents", ["pk"]),
    )
    _index("passages", "document")
    _index("passages", "base", "embedder")
    _index("passages", "term_keys", postgresql_using="gin", postgresql_with=SMALL_PENDING_LIST)
    _index(
        "passages",
        "sketch",
        postgresql_using="hnsw",
        postgresql_with={"ef_construction": 32},
        postgresql_ops={"sketch": "halfvec_cosine_ops"},
    )


def _create_inserts() -> None:
    key = ["session", "room", "fold", "request"]

    def key_columns() -> list[sa.Column[Any]]:
        return [_column("session", sa.BigInteger), *map(_column, key[1:])]

    op.create_table(
        "inserts",
        *key_columns(),
        *map(_column, ("at_seq", "after", "lines")),
        sa.PrimaryKeyConstraint(*key, name="inserts_pk"),
        _refer("inserts", key[:3], "folds", ["session", "room", "number"]),
    )
    op.create_table(
        "loans",
        *key_columns(),
        _column("position"),
        _column("text", sa.Text),
        sa.Column("source", sa.BigInteger),
        sa.Column("seq", sa.Integer),
        sa.Column("document", sa.BigInteger),
        sa.PrimaryKeyConstraint(*key, "position", name="loans_pk"),
        _refer("loans", key, "inserts", key),
        _refer("loans", ["source", "seq"], "turns", ["session", "seq"]),
        _refer("loans", ["document"], "documents", ["pk"]),
    )
    _index("loans", "source", "seq")
    _index("loans", "document")
