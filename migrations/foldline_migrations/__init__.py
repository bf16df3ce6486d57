"""Runs and checks the Alembic migrations in `versions/`. A migration that has been released is never edited."""

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, text

from foldline_core.errors import ConflictError
from foldline_core.store.database import open_engine

SCRIPTS = f"{__name__}:"
LOCK_KEY = int.from_bytes(b"foldline", "big")
"""The key of the Postgres advisory lock that lets only one process migrate at a time."""


def alembic_config(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", SCRIPTS)
    return config


def migrate(database_url: str, revision: str = "head") -> None:
    """Upgrade the schema in one transaction. It is safe for several processes to call this at once."""
    engine = open_engine(database_url, connections=1)
    try:
        with engine.begin() as connection:
            connection.execute(text("SET LOCAL statement_timeout = 0"))
            connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": LOCK_KEY})
            # Give up rather than wait long for a table's lock, since every request would queue behind this one.
            connection.execute(text("SET LOCAL lock_timeout = '30s'"))
            is_current(connection)  # Called for its error if the schema is too new.
            command.upgrade(alembic_config(connection), revision)
    finally:
        engine.dispose()


def is_current(connection: Connection) -> bool:
    """Return whether every migration has run. Raises ConflictError if the schema is from a later release."""
    found = MigrationContext.configure(connection).get_current_revision()
    scripts = ScriptDirectory.from_config(alembic_config())
    if found and found not in {script.revision for script in scripts.walk_revisions()}:
        detail = f"The database's schema ({found}) is newer than this release knows. Upgrade Foldline."
        raise ConflictError("schema_too_new", detail)
    return found == scripts.get_current_head()


def require_current(connection: Connection) -> None:
    """Raise ConflictError unless the schema is exactly the one that this release expects."""
    if not is_current(connection):
        raise ConflictError("schema_too_old", "The database's schema is not up to date. Run `foldline migrate`.")
