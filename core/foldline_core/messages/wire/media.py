"""Images, sounds and files: what they cost, and how each format spells them."""

import re
from typing import Literal

from foldline_core.messages.view import Media, Raw
from foldline_core.messages.wire.json_values import text_at

Kind = Literal["image", "audio", "file"]

# Flat token costs, which match about one full-size image, a minute or two of speech, and a page or two of PDF.
MEDIA_TOKENS: dict[Kind, int] = {"image": 1_600, "audio": 1_000, "file": 3_000}
LOW_DETAIL_TOKENS = 85
PLACEHOLDER_CHARS = 200

IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
PDF = "application/pdf"

_KINDS: dict[str, Kind] = {
    "image": "image",
    "image_url": "image",
    "input_image": "image",
    "computer_screenshot": "image",
    "audio": "audio",
    "audio_url": "audio",
    "input_audio": "audio",
    "document": "file",
    "file": "file",
    "input_file": "file",
    "media": "file",
    "video": "file",
    "video_url": "file",
    "input_video": "file",
}
_DATA_URL = re.compile(r"data:([\w.+/-]{1,100});base64,")


def media(kind: Kind, url: str = "", filename: str = "") -> Media:
    return Media(kind, MEDIA_TOKENS[kind], url, filename)


def media_of_type(mime_type: str, url: str = "", filename: str = "") -> Media:
    return media(_KINDS.get(mime_type.partition("/")[0], "file"), url, filename)


def read_media(block: Raw) -> Media | None:
    """The media in a content block of any format, or None if it is another kind of block."""
    block_type = text_at(block, "type")
    kind = _KINDS.get(block_type)
    if kind is None:
        return None
    nested = block.get("source") or block.get(block_type)
    fields = block | nested if isinstance(nested, dict) else block
    url = _first(fields, "url", "image_url", "audio_url", "file_url", "file_data")
    if data := _first(fields, "data", "base64"):
        mime_type = _first(fields, "media_type", "mime_type") or f"{kind}/{text_at(fields, 'format')}"
        url = f"data:{mime_type};base64,{data}"
    if kind == "image" and fields.get("detail") == "low":
        return Media(kind, LOW_DETAIL_TOKENS, url)
    return media(kind, url, _first(fields, "filename", "title") or text_at(fields, "extras", "filename"))


def _first(fields: Raw, *keys: str) -> str:
    return next(filter(None, (text_at(fields, key) for key in keys)), "")


def on_web(item: Media) -> bool:
    return item.url.startswith(("https://", "http://"))


def inline(item: Media) -> tuple[str, str]:
    """The MIME type and base64 text of a `data:` URL; both empty for any other."""
    match = _DATA_URL.match(item.url)
    return (match[1], item.url[match.end() :]) if match else ("", "")


def portable_image(item: Media) -> bool:
    return item.kind == "image" and (on_web(item) or inline(item)[0] in IMAGE_TYPES)


def detail(item: Media) -> str:
    return "low" if item.tokens == LOW_DETAIL_TOKENS else "auto"


def placeholder(item: Media) -> str:
    """Return the text that replaces media which a format cannot carry. It never costs more tokens than the media."""
    label = (item.url if on_web(item) else item.filename)[:PLACEHOLDER_CHARS]
    named = f"[{item.kind} not shown: {label}]"
    return named if label and len(named.encode()) <= item.tokens else f"[{item.kind} not shown]"
