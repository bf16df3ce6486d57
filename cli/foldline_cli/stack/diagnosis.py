"""Health checks of the servers. Each returns a description, or raises a `CommandError` that says what is wrong."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files

import psycopg
import redis

from foldline_cli.errors import CommandError, one_line

TIMEOUT_SECONDS = 5
LEAST_PGVECTOR = (0, 7)
"""The first release with the type `halfvec`."""


@contextmanager
def _connection(url: str) -> Iterator[psycopg.Connection]:
    try:
        with psycopg.connect(f"postgresql://{url.partition('://')[2]}", connect_timeout=TIMEOUT_SECONDS) as connection:
            yield connection
    except psycopg.Error as error:
        # psycopg's error for a malformed URL quotes the URL, including its password.
        unparsed = isinstance(error, psycopg.ProgrammingError) and not error.sqlstate
        reason = "its URL cannot be parsed" if unparsed else one_line(str(error).partition("\n")[0])
        raise CommandError(f"Postgres cannot be used: {reason}. Check FOLDLINE_DATABASE_URL.") from error


def database(url: str) -> str:
    """Check that Postgres answers and that pgvector is available."""
    with _connection(url) as connection:
        vector = connection.execute(
            "SELECT coalesce(installed_version, default_version) FROM pg_available_extensions WHERE name = 'vector'"
        ).fetchone()
        major = connection.info.server_version // 10_000
    if vector is None:
        raise CommandError(f"Postgres {major} has no pgvector. Install that extension on the database server.")
    if tuple(map(int, re.findall(r"\d+", vector[0])[:2])) < LEAST_PGVECTOR:
        least = ".".join(map(str, LEAST_PGVECTOR))
        raise CommandError(
            f"pgvector {vector[0]} is too old. Install {least} or later, and run ALTER EXTENSION vector UPDATE."
        )
    return f"Postgres {major}, pgvector {vector[0]}"


def schema(url: str) -> str:
    """Check that the database is at the revision that this release expects."""
    from alembic.script import ScriptDirectory

    scripts = ScriptDirectory(str(files("foldline_migrations")))
    with _connection(url) as connection:
        migrated = connection.execute("SELECT to_regclass('alembic_version')").fetchone() != (None,)
        row = connection.execute("SELECT version_num FROM alembic_version").fetchone() if migrated else None
    if row is None:
        raise CommandError("The database has no Foldline tables. Run `foldline migrate`.")
    revision, head = row[0], scripts.get_current_head()
    if revision not in {script.revision for script in scripts.walk_revisions()}:
        raise CommandError(f"The schema is at revision {revision}, newer than this release knows. Upgrade Foldline.")
    if revision != head:
        raise CommandError(f"The schema is at revision {revision}, behind {head}. Run `foldline migrate`.")
    return f"revision {revision}"


def broker(url: str) -> str:
    """Check that Redis answers. The description warns if its eviction policy could drop queued messages."""
    try:
        with redis.Redis.from_url(
            url, socket_timeout=TIMEOUT_SECONDS, socket_connect_timeout=TIMEOUT_SECONDS, retry=None
        ) as client:
            facts = client.info()
    except (redis.RedisError, ValueError) as error:
        raise CommandError(f"Redis cannot be used: {one_line(error).rstrip('.')}. Check FOLDLINE_REDIS_URL.") from error
    policy = facts.get("maxmemory_policy", "noeviction")
    warning = "" if policy == "noeviction" else f" (its maxmemory-policy is {policy}; noeviction is safer)"
    return f"Redis {facts['redis_version']}{warning}"
