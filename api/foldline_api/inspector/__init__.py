"""Serving the inspector page. Its files need no key: the browser gets all data from the public routes."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import FileResponse

from foldline_api.gate.callers import Caller
from foldline_api.web.routing import RuntimeDep

# Requiring Trusted Types while allowing no policy makes the browser refuse to parse any string as HTML.
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none';"
    " form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": CONTENT_SECURITY_POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
# On some systems `mimetypes` reports .js as text/plain, and browsers refuse to load such a module.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {path.name: path for path in Path(__file__).with_name("static").iterdir() if path.suffix in _MEDIA_TYPES}

router = APIRouter(include_in_schema=False)


@router.get("/")
async def page() -> FileResponse:
    return await file("index.html")


@router.get("/v1/inspector/links")
async def links(request: Request, runtime: RuntimeDep) -> dict[str, str | bool | None]:
    """Return what the page's header shows: Flower's address, and whose key it is using."""
    caller: Caller = request.state.caller
    return {"flower": runtime.settings.flower_url, "tenant": caller.tenant, "read_only": caller.read_only}


@router.get("/inspector/{name}")
async def file(name: str) -> FileResponse:
    if (path := _FILES.get(name)) is None:
        raise HTTPException(404)
    return FileResponse(path, headers=_HEADERS, media_type=_MEDIA_TYPES[path.suffix])
