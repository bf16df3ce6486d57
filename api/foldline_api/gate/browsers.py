"""Protecting a server that has no keys from web pages, against CSRF and DNS rebinding.

Listening on loopback is not enough, because the user's browser runs on the same machine.
"""

from collections.abc import Mapping
from functools import lru_cache

from foldline_core.errors import RefusedError
from foldline_core.runtime.hosts import is_loopback

Headers = Mapping[bytes, bytes]

_PROXY_HEADERS = frozenset((b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-real-ip"))
# A page can send these content types to any site without a CORS preflight.
_FORM_TYPES = (b"", b"text/plain", b"application/x-www-form-urlencoded", b"multipart/form-data")


@lru_cache(maxsize=16)
def _is_loopback_host(host: bytes) -> bool:
    name, _, port = host.rpartition(b":")
    return is_loopback((name if port.isdigit() else host).decode("latin-1"))


def require_local(headers: Headers) -> None:
    """Refuse a request that came from another site's page or through a proxy."""
    host = headers.get(b"host", b"")
    own_origin = b"http://" + host
    # With DNS rebinding, a page's own domain resolves to 127.0.0.1. Its Origin then matches, and only Host reveals it.
    if not _is_loopback_host(host):
        raise _not_local("Host", "names other than localhost and loopback addresses")
    if headers.get(b"origin", own_origin) != own_origin:
        raise _not_local("Origin", "other sites' pages")
    # A request for an image or a link has no Origin header.
    if headers.get(b"sec-fetch-site", b"none") not in (b"none", b"same-origin"):
        raise _not_local("Sec-Fetch-Site", "other sites' pages")
    if not _PROXY_HEADERS.isdisjoint(headers):
        raise _not_local("Forwarded", "requests that came through a proxy")


def _not_local(header: str, refused: str) -> RefusedError:
    detail = f"{header}: a server with no keys refuses {refused}. Run `foldline keys create`, and send that key."
    return RefusedError(403, "not_local", detail)


def require_no_form(headers: Headers) -> None:
    """Refuse a body with a content type that an HTML form on another site could have sent."""
    if headers.get(b"content-type", b"").partition(b";")[0].strip().lower() in _FORM_TYPES:
        raise RefusedError(415, "unsupported_media_type", "Content-Type: send the body as application/json.")
