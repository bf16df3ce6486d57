"""The server's address, the API key and the HTTP connection pools."""

import asyncio
import ipaddress
import os
import threading
from typing import Any

import httpx

from foldline._errors import FoldlineError
from foldline._history_cache import HistoryCache

DEFAULT_URL = "http://127.0.0.1:8750"


class Connection:
    """The state that all sessions of one client share, across threads and event loops."""

    def __init__(self, url: str | None, api_key: str | None, *, timeout: float, retries: int) -> None:
        address, key = _resolve_url(url), _resolve_key(api_key)
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self.timeout, self.retries = timeout, retries
        self.history_cache = HistoryCache()
        self._options: dict[str, Any] = {
            "base_url": address,
            "headers": {"Authorization": f"Bearer {key}"} if key else {},
            # Ignore HTTP_PROXY for a local server, which a proxy could not reach.
            "trust_env": not _is_loopback(address.host),
        }
        self._lock = threading.Lock()
        self._blocking_pool: httpx.Client | None = None
        self._async_pools: dict[asyncio.AbstractEventLoop, httpx.AsyncClient] = {}

    def blocking_pool(self) -> httpx.Client:
        with self._lock:
            self._blocking_pool = self._blocking_pool or httpx.Client(**self._options)
            return self._blocking_pool

    def async_pool(self) -> httpx.AsyncClient:
        """Return the running event loop's own connection pool.

        A socket works only in the loop that opened it, and a script that calls `asyncio.run` twice has two loops.
        """
        loop = asyncio.get_running_loop()
        with self._lock:
            if loop not in self._async_pools:
                self._async_pools = {other: pool for other, pool in self._async_pools.items() if not other.is_closed()}
                self._async_pools[loop] = httpx.AsyncClient(**self._options)
            return self._async_pools[loop]

    def close(self) -> None:
        with self._lock:
            pool, self._blocking_pool = self._blocking_pool, None
        if pool:
            pool.close()

    async def aclose(self) -> None:
        self.close()
        with self._lock:
            pool = self._async_pools.pop(asyncio.get_running_loop(), None)
        if pool:
            await pool.aclose()


def _resolve_url(url: str | None) -> httpx.URL:
    """Return the validated server URL: the argument, or else FOLDLINE_URL, or else the default."""
    try:
        address = httpx.URL((url or os.environ.get("FOLDLINE_URL", "")).strip() or DEFAULT_URL)
    except (httpx.InvalidURL, UnicodeError):
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        name = "url" if url else "FOLDLINE_URL"
        raise FoldlineError("bad_url", f"{name} is not valid. Write it as {DEFAULT_URL}.")
    return address


def _resolve_key(api_key: str | None) -> str:
    """Return the validated API key: the argument, or else FOLDLINE_API_KEY. An empty string means no key."""
    key = (os.environ.get("FOLDLINE_API_KEY", "") if api_key is None else api_key).strip()
    if not (key.isascii() and key.isprintable()):
        name = "FOLDLINE_API_KEY" if api_key is None else "api_key"
        raise FoldlineError("bad_key", f"{name} contains characters that cannot be part of a key. Copy the key again.")
    return key


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
