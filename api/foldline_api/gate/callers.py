"""Authentication: finding the tenant and the permissions of a request's API key."""

import asyncio
from typing import NamedTuple

from cachetools import TTLCache
from sqlalchemy import Connection

from foldline_api.gate.browsers import Headers, require_local
from foldline_api.runtime.resources import Runtime
from foldline_core.errors import InvalidError, RefusedError
from foldline_core.runtime.hosts import is_loopback
from foldline_core.runtime.settings import Settings
from foldline_core.store import keys

KEY_CACHE_SECONDS = 1
"""How long the lookup of a key is cached, and so how long a revoked key may go on working."""
KEY_CACHE_SIZE = 10_000


class Caller(NamedTuple):
    tenant: str
    key: str | None
    """The key's id, or None on a server that has no keys."""
    read_only: bool


_KEYLESS_CALLER = Caller(keys.DEFAULT_TENANT, key=None, read_only=False)


def _on_loopback(settings: Settings) -> bool:
    return is_loopback(settings.api_host or "")


def prepare_keys(connection: Connection, settings: Settings) -> None:
    """Store the bootstrap key if one is set. Raises InvalidError if the API would face the network with no key."""
    if settings.bootstrap_key:
        keys.bootstrap(connection, settings.bootstrap_key.get_secret_value())
    if not _on_loopback(settings) and not keys.any_live(connection):
        raise InvalidError(
            "key_required",
            f"The API needs a key to listen on {settings.api_host or 'an unknown address'}. "
            "Run `foldline keys create`, or set FOLDLINE_BOOTSTRAP_KEY to a new secret.",
        )


def _identify(connection: Connection, hashed: bytes | None, on_loopback: bool) -> Caller | None:
    """Return the key's caller, or None to refuse. On loopback, no key is needed until the first is created."""
    if hashed and (key := keys.find(connection, hashed)):
        return None if key.revoked_at else Caller(key.tenant, key.id, key.read_only)
    return _KEYLESS_CALLER if on_loopback and not keys.ever_made(connection) else None


class Callers:
    """Authenticates requests, with at most one query for each key in `KEY_CACHE_SECONDS`.

    The cache holds tasks rather than results, so that concurrent requests with one key share a query.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._on_loopback = _on_loopback(runtime.settings)
        self._lookups: TTLCache[bytes | None, asyncio.Task[Caller | None]] = TTLCache(KEY_CACHE_SIZE, KEY_CACHE_SECONDS)

    async def identify(self, headers: Headers) -> Caller:
        """Return the request's caller, or raise RefusedError."""
        scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
        hashed = keys.hash_secret(secret.strip()) if scheme.lower() == b"bearer" else None
        try:
            lookup = self._lookups[hashed]
        except KeyError:
            lookup = self._start_lookup(hashed)
        # A lookup that failed, as when Postgres was down, is not reused.
        if lookup.done() and lookup.exception():
            lookup = self._start_lookup(hashed)
        # The shield keeps one cancelled request from cancelling the lookup that others are waiting for.
        caller = lookup.result() if lookup.done() else await asyncio.shield(lookup)
        if caller is None:
            raise _unknown_key() if hashed else _no_key()
        if caller is _KEYLESS_CALLER:
            require_local(headers)
        return caller

    def _start_lookup(self, hashed: bytes | None) -> asyncio.Task[Caller | None]:
        lookup = asyncio.create_task(self._runtime.query(_identify, hashed, self._on_loopback))
        self._lookups[hashed] = lookup
        return lookup


def _no_key() -> RefusedError:
    detail = "Authorization: send `Bearer KEY`. `foldline keys create` makes a key."
    return RefusedError(401, "key_missing", detail, {"WWW-Authenticate": "Bearer"})


def _unknown_key() -> RefusedError:
    detail = "Authorization: this key is unknown or revoked. `foldline keys create` makes a new one."
    return RefusedError(401, "key_invalid", detail, {"WWW-Authenticate": 'Bearer error="invalid_token"'})
