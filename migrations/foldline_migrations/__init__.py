"""The schema's history. A released migration is never edited."""

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, text

from foldline_core.errors import ConflictError
from foldline_core.store.database import open_engine

SCRIPTS = f"{__name__}:"
LOCK_KEY = int.from_bytes(b"foldline", "big")


def alembic_config(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", SCRIPTS)
    return config


def migrate(database_url: str, revision: str = "head") -> None:
    """Bring the schema up to date in one transaction. Several processes may try at once."""
    engine = open_engine(database_url, connections=1)
    try:
        with engine.begin() as connection:
            connection.execute(text("SET LOCAL statement_timeout = 0"))
            connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": LOCK_KEY})
            # Waiting for a table's lock would queue every request behind this transaction.
            connection.execute(text("SET LOCAL lock_timeout = '30s'"))
            is_current(connection)
            command.upgrade(alembic_config(connection), revision)
    finally:
        engine.dispose()


def is_current(connection: Connection) -> bool:
    """False if a migration is still to run. Raises on a schema that only a later release knows."""
    found = MigrationContext.configure(connection).get_current_revision()
    scripts = ScriptDirectory.from_config(alembic_config())
    if found and found not in {script.revision for script in scripts.walk_revisions()}:
        detail = f"The database's schema ({found}) is newer than this release knows. Upgrade Foldline."
        raise ConflictError("schema_too_new", detail)
    return found == scripts.get_current_head()


def require_current(connection: Connection) -> None:
    if not is_current(connection):
        raise ConflictError("schema_too_old", "The database's schema is not up to date. Run `foldline migrate`.")
