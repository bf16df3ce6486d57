"""Where Foldline is, and the pools of connections to it."""

import asyncio
import ipaddress
import os
import threading
from typing import Any

import httpx

from foldline._errors import FoldlineError
from foldline._mirrors import Mirrors

DEFAULT_URL = "http://127.0.0.1:8750"


class Connection:
    """Shared by a client's sessions, across threads and event loops."""

    def __init__(self, url: str | None, api_key: str | None, timeout: float, retries: int) -> None:
        address, key = _address(url), _key(api_key)
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self.timeout, self.retries = timeout, retries
        self.mirrors = Mirrors()
        self._options: dict[str, Any] = {
            "base_url": address,
            "headers": {"Authorization": f"Bearer {key}"} if key else {},
            "trust_env": not _is_loopback(address.host),  # A proxy cannot reach this machine's loopback.
        }
        self._lock = threading.Lock()
        self._blocking: httpx.Client | None = None
        self._by_loop: dict[asyncio.AbstractEventLoop, httpx.AsyncClient] = {}

    def blocking_pool(self) -> httpx.Client:
        with self._lock:
            self._blocking = self._blocking or httpx.Client(**self._options)
            return self._blocking

    def async_pool(self) -> httpx.AsyncClient:
        """A socket works only in the event loop that opened it, and scripts start one loop after another."""
        loop = asyncio.get_running_loop()
        with self._lock:
            if loop not in self._by_loop:
                self._by_loop = {other: pool for other, pool in self._by_loop.items() if not other.is_closed()}
                self._by_loop[loop] = httpx.AsyncClient(**self._options)
            return self._by_loop[loop]

    def close(self) -> None:
        with self._lock:
            pool, self._blocking = self._blocking, None
        if pool:
            pool.close()

    async def aclose(self) -> None:
        self.close()
        with self._lock:
            pool = self._by_loop.pop(asyncio.get_running_loop(), None)
        if pool:
            await pool.aclose()


def _address(url: str | None) -> httpx.URL:
    try:
        address = httpx.URL((url or os.environ.get("FOLDLINE_URL", "")).strip() or DEFAULT_URL)
    except (httpx.InvalidURL, UnicodeError):
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise FoldlineError("bad_url", f"{'url' if url else 'FOLDLINE_URL'} is not valid. Write it as {DEFAULT_URL}.")
    return address


def _key(api_key: str | None) -> str:
    key = (os.environ.get("FOLDLINE_API_KEY", "") if api_key is None else api_key).strip()
    if not (key.isascii() and key.isprintable()):
        name = "FOLDLINE_API_KEY" if api_key is None else "api_key"
        raise FoldlineError("bad_key", f"{name} holds characters that no key has. Copy the key again.")
    return key


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
