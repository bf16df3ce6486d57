"""Tells whether the disk of Postgres is full, which shows only when a write fails."""

from psycopg.errors import DiskFull
from sqlalchemy import Connection, Engine, event, select, text
from sqlalchemy.engine import ExceptionContext

# This writes about a megabyte, and takes it back when the statement ends.
_TRIAL_WRITE = text(
    "DO $$ BEGIN CREATE TEMPORARY TABLE disk_check ON COMMIT DROP AS SELECT generate_series(1, 30000); END $$"
)


class DiskWatch:
    def __init__(self, *engines: Engine) -> None:
        self._was_full = False
        for engine in engines:
            event.listen(engine, "handle_error", self._note)

    def _note(self, context: ExceptionContext) -> None:
        self._was_full |= isinstance(context.original_exception, DiskFull)

    def check(self, connection: Connection) -> None:
        """Raise if the database is unreachable, or if a write has found its disk full and it still is."""
        connection.execute(_TRIAL_WRITE if self._was_full else select(1))
        self._was_full = False
