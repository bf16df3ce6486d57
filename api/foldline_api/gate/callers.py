"""Who is calling."""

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

TRUST_SECONDS = 1
"""How long an answer from Postgres about a key stands, and so how long a revoked key may still work."""
KEYS_REMEMBERED = 10_000


class Caller(NamedTuple):
    tenant: str
    key: str | None
    """The key's id; None on a keyless server."""
    read_only: bool


_LOCAL = Caller(keys.DEFAULT_TENANT, None, False)


def _on_loopback(settings: Settings) -> bool:
    return is_loopback(settings.api_host or "")


def prepare_keys(connection: Connection, settings: Settings) -> None:
    """Store the bootstrap key, and refuse to serve the network with no key to ask for."""
    if settings.bootstrap_key:
        keys.bootstrap(connection, settings.bootstrap_key.get_secret_value())
    if not _on_loopback(settings) and not keys.any_live(connection):
        raise InvalidError(
            "key_required",
            f"The API needs a key to listen on {settings.api_host or 'an unknown address'}. "
            "Run `foldline keys create`, or set FOLDLINE_BOOTSTRAP_KEY to a new secret.",
        )


def _identify(connection: Connection, hashed: bytes | None, on_loopback: bool) -> Caller | None:
    if hashed and (key := keys.find(connection, hashed)):
        return None if key.revoked_at else Caller(key.tenant, key.id, key.read_only)
    return _LOCAL if on_loopback and not keys.ever_made(connection) else None


class Callers:
    """Asks Postgres about each key at most once in `TRUST_SECONDS`, however many requests bear it."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._on_loopback = _on_loopback(runtime.settings)
        self._answers: TTLCache[bytes | None, asyncio.Task[Caller | None]] = TTLCache(KEYS_REMEMBERED, TRUST_SECONDS)

    async def identify(self, headers: Headers) -> Caller:
        scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
        hashed = keys.hash_secret(secret.strip()) if scheme.lower() == b"bearer" else None
        try:
            answer = self._answers[hashed]
        except KeyError:
            answer = self._ask(hashed)
        if answer.done() and answer.exception():
            answer = self._ask(hashed)
        caller = answer.result() if answer.done() else await asyncio.shield(answer)
        if caller is None:
            raise _unknown_key() if hashed else _no_key()
        if caller is _LOCAL:
            require_local(headers)
        return caller

    def _ask(self, hashed: bytes | None) -> asyncio.Task[Caller | None]:
        answer = asyncio.create_task(self._runtime.query(_identify, hashed, self._on_loopback))
        self._answers[hashed] = answer
        return answer


def _no_key() -> RefusedError:
    detail = "Authorization: send `Bearer KEY`. `foldline keys create` makes a key."
    return RefusedError(401, "key_missing", detail, {"WWW-Authenticate": "Bearer"})


def _unknown_key() -> RefusedError:
    detail = "Authorization: this key is unknown or revoked. `foldline keys create` makes a new one."
    return RefusedError(401, "key_invalid", detail, {"WWW-Authenticate": 'Bearer error="invalid_token"'})
