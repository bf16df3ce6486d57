import typer

from foldline_cli.errors import CommandError
from foldline_cli.stack.settings import load_settings


def migrate() -> None:
    """Bring the database's schema up to date."""
    url = load_settings("database_url").require("database_url")
    from alembic.util import CommandError as AlembicError
    from sqlalchemy.exc import DBAPIError

    import foldline_migrations
    from foldline_cli.stack import diagnosis

    diagnosis.database(url)
    try:
        foldline_migrations.migrate(url)
    except DBAPIError as error:
        raise CommandError(f"The migration failed: {error.orig}") from error
    except AlembicError as error:
        diagnosis.schema(url)
        raise CommandError(f"The migration failed: {error}") from error
    typer.echo(f"The schema is at {diagnosis.schema(url)}.")
