"""Keeping web pages away from a keyless server. The browser runs on this machine, so loopback alone does not."""

from collections.abc import Mapping
from functools import lru_cache

from foldline_core.errors import RefusedError
from foldline_core.runtime.hosts import is_loopback

Headers = Mapping[bytes, bytes]

_PROXY_HEADERS = frozenset((b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-real-ip"))
# What a page may send anywhere without asking the server first.
_FORM_TYPES = (b"", b"text/plain", b"application/x-www-form-urlencoded", b"multipart/form-data")


@lru_cache(maxsize=16)
def _names_loopback(host: bytes) -> bool:
    name, _, port = host.rpartition(b":")
    return is_loopback((name if port.isdigit() else host).decode("latin-1"))


def require_local(headers: Headers) -> None:
    host = headers.get(b"host", b"")
    own_origin = b"http://" + host
    # A page that points its own name at 127.0.0.1 is its own origin, and shows only in Host.
    if not _names_loopback(host):
        raise _foreign("Host", "names other than localhost and loopback addresses")
    if headers.get(b"origin", own_origin) != own_origin:
        raise _foreign("Origin", "other sites' pages")
    # An image or a link sends no Origin.
    if headers.get(b"sec-fetch-site", b"none") not in (b"none", b"same-origin"):
        raise _foreign("Sec-Fetch-Site", "other sites' pages")
    if not _PROXY_HEADERS.isdisjoint(headers):
        raise _foreign("Forwarded", "requests that came through a proxy")


def _foreign(header: str, refused: str) -> RefusedError:
    detail = f"{header}: a server with no keys refuses {refused}. Run `foldline keys create`, and send that key."
    return RefusedError(403, "not_local", detail)


def require_no_form(headers: Headers) -> None:
    if headers.get(b"content-type", b"").partition(b";")[0].strip().lower() in _FORM_TYPES:
        raise RefusedError(415, "unsupported_media_type", "Content-Type: send the body as application/json.")
