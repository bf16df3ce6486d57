"""Alembic's entry point. The caller, normally `migrate`, supplies the connection, the transaction and the lock."""

from alembic import context

from foldline_core.store.tables import metadata

context.configure(
    connection=context.config.attributes["connection"], target_metadata=metadata, compare_server_default=True
)
context.run_migrations()
