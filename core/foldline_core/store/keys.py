"""API keys. Only a hash of each secret is stored."""

import hashlib
import secrets
import time
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, exists, func, select, update
from sqlalchemy.dialects.postgresql import insert

from foldline_core.errors import NotFoundError
from foldline_core.store.tables import api_keys

DEFAULT_TENANT = "default"
BOOTSTRAP_NAME = "FOLDLINE_BOOTSTRAP_KEY"
SECRET_PREFIX = "fl_"
SECRET_BYTES = 24
ID_BYTES = 6


class Key(NamedTuple):
    """A row of `api_keys`, without the hash."""

    id: str
    tenant: str
    read_only: bool
    name: str
    created_at: datetime
    revoked_at: datetime | None


class Ring(NamedTuple):
    live: dict[bytes, Key]
    """The keys that are not revoked, by their hash."""
    changes: int
    """How many keys were ever created, plus how many were revoked."""
    read_at: float


_COLUMNS = [api_keys.c[name] for name in Key._fields]
_LIVE = api_keys.c.revoked_at.is_(None)
_CHANGES = select(func.count() + func.count(api_keys.c.revoked_at))


def hash_secret(secret: bytes) -> bytes:
    """Return the secret's SHA-256. Secrets are long and random, so a slow or salted hash would add nothing."""
    return hashlib.sha256(secret).digest()


def _row(secret: str, tenant: str, read_only: bool, name: str) -> dict[str, object]:
    hashed = hash_secret(secret.encode())
    return {"id": secrets.token_hex(ID_BYTES), "hash": hashed, "tenant": tenant, "read_only": read_only, "name": name}


def create(connection: Connection, tenant: str, *, read_only: bool = False, name: str = "") -> tuple[Key, str]:
    """Store a new key, and return it with its secret. The secret cannot be recovered later."""
    secret = SECRET_PREFIX + secrets.token_hex(SECRET_BYTES)
    added = insert(api_keys).values(_row(secret, tenant, read_only, name)).returning(*_COLUMNS)
    return Key._make(connection.execute(added).one()), secret


def bootstrap(connection: Connection, secret: str) -> None:
    """Store the key from FOLDLINE_BOOTSTRAP_KEY. A new secret revokes the previous one; a revoked one stays revoked."""
    row = _row(secret, DEFAULT_TENANT, read_only=False, name=BOOTSTRAP_NAME)
    if connection.scalar(insert(api_keys).values(row).on_conflict_do_nothing().returning(api_keys.c.id)):
        earlier = (api_keys.c.name == BOOTSTRAP_NAME) & (api_keys.c.id != row["id"])
        connection.execute(update(api_keys).where(earlier, _LIVE).values(revoked_at=func.now()))


def ring(connection: Connection, known: Ring | None = None) -> Ring:
    """Return all live keys. They are read again only if they have changed since `known`."""
    read_at, changes = time.monotonic(), connection.execute(_CHANGES).scalar_one()
    if known and known.changes == changes:
        return known._replace(read_at=read_at)
    rows = connection.execute(select(api_keys.c.hash, *_COLUMNS).where(_LIVE))
    return Ring({hashed: Key._make(key) for hashed, *key in rows}, changes, read_at)


def any_live(connection: Connection) -> bool:
    """Return whether any key exists that is not revoked."""
    return bool(connection.scalar(select(exists().where(_LIVE))))


def listed(connection: Connection, tenant: str | None = None) -> list[Key]:
    """Return all keys, or those of one tenant, oldest first. Revoked keys are included."""
    query = select(*_COLUMNS).order_by(api_keys.c.created_at, api_keys.c.id)
    if tenant is not None:
        query = query.where(api_keys.c.tenant == tenant)
    return [Key._make(row) for row in connection.execute(query)]


def revoke(connection: Connection, id_or_secret: str) -> Key:
    """Revoke a key, named by its id or its secret, since someone who finds a leaked secret may not know the id."""
    named = (api_keys.c.id == id_or_secret) | (api_keys.c.hash == hash_secret(id_or_secret.encode()))
    revoked = update(api_keys).where(named).values(revoked_at=func.coalesce(api_keys.c.revoked_at, func.now()))
    row = connection.execute(revoked.returning(*_COLUMNS)).first()
    if row is None:
        raise NotFoundError("key_not_found", "There is no such key. `foldline keys list` shows their ids.")
    return Key._make(row)
