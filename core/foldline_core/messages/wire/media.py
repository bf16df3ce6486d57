"""Images, sounds and files: what they cost, and how each format spells them."""

import re
import struct
from base64 import b64decode
from contextlib import suppress
from io import BytesIO
from math import ceil
from typing import Literal

import imagesize

from foldline_core.messages.view import Media, Raw
from foldline_core.messages.wire.json_values import text_at

Kind = Literal["image", "audio", "file"]

# The costs of media of unknown size: Claude's largest image, a minute or two of speech, and a page or two of PDF.
MEDIA_TOKENS: dict[Kind, int] = {"image": 4_784, "audio": 1_000, "file": 3_000}
# An image whose size can be read costs the most that any provider charges. Claude counts pixels up to its limit, and
# OpenAI counts square patches. Some models charge the least below for any image.
LEAST_IMAGE_TOKENS = 1_600
PIXELS_PER_TOKEN = 750
PATCH_PIXELS, PATCH_TOKENS, MOST_PATCHES = 32, 1.2, 30_000
HEADER_CHARS = (2**10, 2**19)
"""How much base64 is decoded to find an image's size: first a little, and then enough to pass a JPEG's metadata."""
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
    return Media(kind, (kind == "image" and _image_tokens(url)) or MEDIA_TOKENS[kind], url, filename)


def _image_tokens(url: str) -> int:
    """Return what an inline image costs, or 0 if its size cannot be read."""
    start = match.end() if (match := _DATA_URL.match(url)) else 0
    for length in HEADER_CHARS if start else ():
        with suppress(ValueError, struct.error):
            width, height = imagesize.get(BytesIO(b64decode(url[start : start + length])))
            if width > 0 and height > 0:
                by_pixels = min(MEDIA_TOKENS["image"], ceil(width * height / PIXELS_PER_TOKEN))
                patches = min(MOST_PATCHES, ceil(width / PATCH_PIXELS) * ceil(height / PATCH_PIXELS))
                return max(LEAST_IMAGE_TOKENS, by_pixels, round(patches * PATCH_TOKENS))
    return 0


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
    """Return OpenAI's `detail`. `auto` has no limit on newer models, so it is only for an image of known size."""
    if item.tokens == LOW_DETAIL_TOKENS:
        return "low"
    return "high" if item.tokens == MEDIA_TOKENS["image"] else "auto"


def placeholder(item: Media) -> str:
    """Return the text that replaces media which a format cannot carry. It never costs more tokens than the media."""
    label = (item.url if on_web(item) else item.filename)[:PLACEHOLDER_CHARS]
    named = f"[{item.kind} not shown: {label}]"
    return named if label and len(named.encode()) <= item.tokens else f"[{item.kind} not shown]"
