"""Alembic's entry. The connection, its transaction and its lock are the caller's."""

from alembic import context

from foldline_core.store.tables import metadata

context.configure(
    connection=context.config.attributes["connection"], target_metadata=metadata, compare_server_default=True
)
context.run_migrations()
