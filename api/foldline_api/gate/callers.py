"""Authentication: finding the tenant and the permissions of a request's API key."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from cachetools import TTLCache
from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from foldline_api.gate.browsers import Headers, require_local
from foldline_api.runtime.resources import Runtime
from foldline_core.errors import InvalidError, RefusedError
from foldline_core.runtime.hosts import is_loopback
from foldline_core.runtime.settings import Settings
from foldline_core.store import keys

KEY_CACHE_SECONDS = 1
"""How long the lookup of a key is cached, and so how long a revoked key may go on working."""
KEY_CACHE_SIZE = 10_000
REFRESH_SECONDS = 2


class Caller(NamedTuple):
    tenant: str
    key: str | None
    """The key's id, or None on a server that has no keys."""
    read_only: bool
    is_unconfirmed: bool = False
    """Whether Postgres did not answer, so that the key was checked against an earlier copy."""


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


class Callers:
    """Authenticates requests, with at most one query for each key in `KEY_CACHE_SECONDS`.

    The cache holds tasks rather than results, so that concurrent requests with one key share a query. Each query brings
    a copy of all the keys up to date, so that they can still be checked while Postgres is down.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._on_loopback = _on_loopback(runtime.settings)
        self._lookups: TTLCache[bytes | None, asyncio.Task[None]] = TTLCache(KEY_CACHE_SIZE, KEY_CACHE_SECONDS)
        with runtime.engine.connect() as connection:
            self._ring = keys.ring(connection)

    async def identify(self, headers: Headers, header: str = "Authorization", patience: float | None = None) -> Caller:
        """Return the caller whose key is in this header, or raise RefusedError.

        With `patience`, Postgres gets that many seconds to answer. After that, the keys as last read decide.
        """
        secret = headers.get(header.lower().encode(), b"")
        if header == "Authorization":
            scheme, _, secret = secret.partition(b" ")
            secret = secret if scheme.lower() == b"bearer" else b""
        hashed = keys.hash_secret(secret.strip()) if secret else None
        lookup = self._lookups.get(hashed)
        # A lookup that failed, as when Postgres was down, is not reused.
        if lookup is None or (lookup.done() and lookup.exception()):
            lookup = self._lookups[hashed] = asyncio.create_task(self._refresh())
        if not lookup.done():
            # Unlike `await`, this does not cancel the lookup that others are waiting for if the request is cancelled.
            await asyncio.wait([lookup], timeout=patience)
        if patience is None:
            lookup.result()
        caller = self._caller(hashed)
        if caller is None:
            raise _unknown_key(header) if hashed else _no_key(header)
        if caller is _KEYLESS_CALLER:
            require_local(headers)
        return caller if lookup.done() and not lookup.exception() else caller._replace(is_unconfirmed=True)

    def _caller(self, hashed: bytes | None) -> Caller | None:
        """Return the key's caller, or None to refuse. On loopback, no key is needed until the first is created."""
        if hashed and (key := self._ring.live.get(hashed)):
            return Caller(key.tenant, key.id, key.read_only)
        return _KEYLESS_CALLER if self._on_loopback and not self._ring.changes else None

    async def _refresh(self) -> None:
        ring = await self._runtime.query(keys.ring, self._ring)
        self._ring = max(ring, self._ring, key=lambda each: each.read_at)

    async def keep_fresh(self) -> None:
        """Read the keys every few seconds, so that a key that was revoked on an idle server stays so in an outage."""
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            with suppress(SQLAlchemyError):
                await self._refresh()


def _no_key(header: str) -> RefusedError:
    what = "`Bearer KEY`" if header == "Authorization" else "a Foldline key"
    detail = f"{header}: send {what}. `foldline keys create` makes a key."
    return RefusedError(401, "key_missing", detail, {"WWW-Authenticate": "Bearer"})


def _unknown_key(header: str) -> RefusedError:
    detail = f"{header}: this key is unknown or revoked. `foldline keys create` makes a new one."
    return RefusedError(401, "key_invalid", detail, {"WWW-Authenticate": 'Bearer error="invalid_token"'})
