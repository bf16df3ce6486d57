import json
import re
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foldline_cli.errors import CommandError
from foldline_cli.stack.data_dir import DataDirOption, use_running_servers
from foldline_cli.stack.settings import load_settings
from foldline_core.limits import ID_CHARS

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from foldline_core.store.keys import Key

app = typer.Typer(
    no_args_is_help=True,
    help="Make, list and revoke API keys.\n\nThey work on FOLDLINE_DATABASE_URL, or beside a running `foldline up`.",
)


@app.command()
def create(
    tenant: Annotated[str, typer.Option(help="Whose sessions it reaches. A new name starts a new tenant.")] = "default",
    read_only: Annotated[bool, typer.Option("--read-only", help="Allow only GET requests.")] = False,
    name: Annotated[str, typer.Option(help="A note on who holds it.")] = "",
    data_dir: DataDirOption = None,
) -> None:
    """Make a key, and print it. It is shown only this once."""
    from foldline_core.store import keys

    _check_tenant(tenant)
    if len(name) > ID_CHARS or not name.isprintable() or name == keys.BOOTSTRAP_NAME:
        raise CommandError(f"--name must be one line of at most {ID_CHARS} characters, and not {keys.BOOTSTRAP_NAME}.")
    with _database(data_dir) as connection:
        first = not keys.ring(connection).changes
        key, secret = keys.create(connection, tenant, read_only=read_only, name=name)
    typer.echo(secret)
    typer.echo(f"This is key {key.id}: {_access(key)}, tenant {tenant}. Keep it; it is not shown again.", err=True)
    if first:
        typer.echo("From now on every request needs a key. The commands take theirs from FOLDLINE_API_KEY.", err=True)


@app.command("list")
def list_(
    tenant: Annotated[str | None, typer.Option(help="Only this tenant's keys.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    data_dir: DataDirOption = None,
) -> None:
    """List the keys, revoked ones too, without their secrets."""
    from foldline_core.store import keys

    if tenant is not None:
        _check_tenant(tenant)
    with _database(data_dir) as connection:
        found = keys.listed(connection, tenant)
    if as_json:
        typer.echo(json.dumps([key._asdict() for key in found], indent=2, default=lambda moment: moment.isoformat()))
    elif not found:
        typer.echo("There are no keys. `foldline keys create` makes one.")
    else:
        width = max(len("TENANT"), *(len(key.tenant) for key in found))
        rows = [(key.id, key.tenant, _access(key), f"{key.created_at:%Y-%m-%d %H:%M}", key.name) for key in found]
        for id, owner, access, created, name in [("ID", "TENANT", "ACCESS", "CREATED (UTC)", "NAME"), *rows]:
            typer.echo(f"{id:12}  {owner:{width}}  {access:10}  {created:16}  {name}".rstrip())


@app.command()
def revoke(
    key: Annotated[str, typer.Argument(help="The key's id, or the key itself.")], data_dir: DataDirOption = None
) -> None:
    """Revoke a key. Every API process refuses it within a second."""
    from foldline_core.store import keys

    if not key.isascii():
        raise CommandError("No key has such characters. `foldline keys list` shows their ids.")
    with _database(data_dir) as connection:
        revoked = keys.revoke(connection, key.strip())
        locked = not keys.any_live(connection)
    typer.echo(f"Key {revoked.id} of tenant {revoked.tenant} is revoked.")
    if locked:
        typer.echo("No key is left, so the API lets no one in. `foldline keys create` makes a new one.", err=True)


def _check_tenant(tenant: str) -> None:
    """Check a tenant's name. Capitals are refused, so that Acme and acme cannot become two tenants by accident."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9._@-]{0,63}", tenant):
        raise CommandError("--tenant must be 1 to 64 small letters, digits or `._@-`, such as acme-prod.")


def _access(key: "Key") -> str:
    if key.revoked_at:
        return "revoked"
    return "read-only" if key.read_only else "read-write"


def _database(data_dir: Path | None) -> AbstractContextManager["Connection"]:
    from foldline_cli.stack.database import transaction

    use_running_servers(data_dir)
    return transaction(load_settings().require("database_url"))
