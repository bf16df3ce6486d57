"""The API as the client-side commands see it: at FOLDLINE_URL, with FOLDLINE_API_KEY."""

import os
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import httpx

from foldline_cli.errors import CommandError
from foldline_cli.network import API_PORT, LOOPBACK, is_loopback

TIMEOUT = httpx.Timeout(120, connect=10)
ATTEMPTS = 6
LONGEST_WAIT_SECONDS = 60


def session_path(session: str) -> str:
    if not session:
        raise CommandError("The session id is empty. Give one, such as chat-1.")
    # Unescaped, an id of dots would be resolved as a relative path.
    return "/v1/sessions/" + quote(session, safe="", errors="surrogateescape").replace(".", "%2E")


class Remote:
    def __init__(self) -> None:
        key = os.environ.get("FOLDLINE_API_KEY", "").strip()
        if not (key.isascii() and key.isprintable()):
            raise CommandError("FOLDLINE_API_KEY holds characters that no key has. Copy the key again.")
        try:
            url = httpx.URL(os.environ.get("FOLDLINE_URL") or f"http://{LOOPBACK}:{API_PORT}")
        except httpx.InvalidURL:
            url = httpx.URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise CommandError(f"FOLDLINE_URL is not valid. Write it as http://{LOOPBACK}:{API_PORT}.")
        self._address = url.copy_with(userinfo=b"")
        self._http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=TIMEOUT,
            trust_env=not is_loopback(url.host),  # A proxy cannot reach this machine's loopback.
        )

    def get(self, path: str, **params: str | int | None) -> dict[str, Any]:
        return self._call("GET", path, {name: value for name, value in params.items() if value is not None})

    def post(self, path: str, body: bytes) -> dict[str, Any]:
        """`body` is JSON, and must be safe to send twice."""
        return self._call("POST", path, {}, body)

    def _call(
        self, method: str, path: str, params: Mapping[str, str | int], body: bytes | None = None
    ) -> dict[str, Any]:
        headers = {"Content-Type": "application/json"} if body else {}
        for attempts_left in reversed(range(ATTEMPTS)):
            try:
                response = self._http.request(method, path, params=params, content=body, headers=headers)
            except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
                raise CommandError(
                    f"Cannot reach Foldline at {self._address}: {error}. "
                    "Start it with `foldline up`, or set FOLDLINE_URL."
                ) from error
            wait = response.headers.get("Retry-After", "")
            if not (attempts_left and response.status_code in (429, 503) and wait.isdecimal()):
                break
            time.sleep(min(int(wait), LONGEST_WAIT_SECONDS))
        return self._answer(response)

    def _answer(self, response: httpx.Response) -> dict[str, Any]:
        try:
            answer = response.json()
        except ValueError:
            answer = None
        if not isinstance(answer, dict) or not (response.is_success or "code" in answer):
            raise CommandError(
                f"{self._address} answered {response.status_code}, and not as Foldline does. Check FOLDLINE_URL."
            )
        if not response.is_success:
            hint = " The command takes its key from FOLDLINE_API_KEY." if response.status_code == 401 else ""
            raise CommandError(f"{answer.get('detail')} ({answer['code']}){hint}")
        return answer
