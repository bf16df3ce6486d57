"""Reads content blocks.

One reader serves every format, because LangChain and proxies pass other providers' blocks on.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from foldline_core.messages.view import Media, Opaque, Part, Raw, Reasoning, Result, Text
from foldline_core.messages.wire.json_values import text_at, to_json, without
from foldline_core.messages.wire.media import media, read_media

Path = tuple[str | int, ...]

TEXT_TYPES = ("text", "input_text", "output_text")
ATTACHED_TYPES = ("document", "search_result", "text-plain")
THINKING_TYPES = ("thinking", "redacted_thinking")
SEALED_KEYS = ("signature", "encrypted_content", "encrypted_stdout", "reasoningEncryptedContent", "redactedData")
"""Fields that hold text which the provider decrypts and bills."""
THOUGHT_KEYS = ("thoughtSignature", "thought_signature")
"""The same for Gemini, whose signatures stand beside a call or a text, and not in a reasoning block."""


class LocatedPart(NamedTuple):
    """A part, and where in the raw message it was read from. The empty path is the message itself."""

    part: Part
    path: Path


def at(value: Any, path: Path) -> Any:
    for step in path:
        value = value[step]
    return value


def content_parts(content: object, path: Path) -> Iterator[LocatedPart]:
    if isinstance(content, list):
        for index, block in enumerate(content):
            for part in read_block(block):
                yield LocatedPart(part, (*path, index))
    elif isinstance(content, str) and content:
        yield LocatedPart(Text(content), path)


def or_empty_text(located_parts: list[LocatedPart], content: object, path: Path) -> list[LocatedPart]:
    """Give a message with no content one empty Text. Only an empty list of blocks gives a message with no parts."""
    return located_parts if located_parts or content == [] else [LocatedPart(Text(""), path)]


def read_block(block: Any) -> list[Part]:
    if isinstance(block, str):
        return [Text(block)]
    if (text := _block_text(block)) is not None:
        return [Text(text, attached=block.get("type") in ATTACHED_TYPES)]
    part = read_reasoning(block) or read_media(block)
    return [part] if part else read_opaque(block)


def _block_text(block: Raw) -> str | None:
    kind = block.get("type")
    if kind in TEXT_TYPES:
        return text_at(block, "text")
    if kind == "refusal":
        return text_at(block, "refusal")
    if kind == "search_result":
        body = [text_at(block, "source"), *_texts(block.get("content"))]
    elif kind == "document" and text_at(block, "source", "type") == "text":
        body = [text_at(block, "source", "data")]
    elif kind == "document" and text_at(block, "source", "type") == "content":
        body = _texts(block["source"].get("content"))
    elif kind == "text-plain" and text_at(block, "text"):
        body = [block["text"]]
    else:
        return None
    return "\n".join(filter(None, [text_at(block, "title"), text_at(block, "context"), *body]))


def _texts(content: object) -> list[str]:
    if isinstance(content, list):
        return [text_at(block, "text") for block in content]
    return [text_at(content)]


def read_reasoning(block: Raw) -> Reasoning | None:
    """Read a reasoning block. Only Claude's count as `signed`, since only they are tied to the messages before them."""
    kind = text_at(block, "type")
    if kind in THINKING_TYPES:
        signed = kind == "redacted_thinking" or bool(text_at(block, "signature"))
        return Reasoning("\n".join(_texts(block.get("thinking"))), signed)
    if kind == "reasoning":
        pieces = [text_at(block, "reasoning"), *_texts(block.get("summary")), *_texts(block.get("content"))]
        return Reasoning("\n".join(filter(None, pieces)), bool(text_at(block, "extras", "signature")))
    if kind == "reasoning_content":
        return Reasoning(text_at(block, kind, "text"), bool(text_at(block, kind, "signature")))
    if kind.startswith("reasoning."):
        signed = text_at(block, "format").startswith("anthropic")
        return Reasoning(text_at(block, "text") or text_at(block, "summary"), signed)
    return None


def read_opaque(block: object) -> list[Part]:
    """Read an unknown block as its JSON without encrypted or binary data, followed by any media embedded in it."""
    found: list[Part] = []

    def readable(value: Any) -> Any:
        if isinstance(value, list):
            return [readable(item) for item in value]
        if not isinstance(value, dict):
            return value
        if value.get("type") == "base64":
            found.append(media("image" if text_at(value, "media_type").startswith("image/") else "file"))
            value = without(value, ["data"])
        elif value.get("type") == "image_generation_call" and text_at(value, "result"):
            found.append(media("image"))
            value = without(value, ["result"])
        return {
            key: readable(item)
            for key, item in value.items()
            if item is not None and key not in (*SEALED_KEYS, *THOUGHT_KEYS, "cache_control")
        }

    return [Opaque(to_json(readable(block))), *found]


def read_result(call_id: str, content: object, *, is_error: bool = False) -> Result:
    if isinstance(content, str):
        return Result(call_id, content, is_error)
    parts = [located.part for located in content_parts(content, ())]
    text = "\n".join(part.text for part in parts if isinstance(part, Text | Opaque | Reasoning))
    return Result(call_id, text, is_error, tuple(part for part in parts if isinstance(part, Media)))


def with_text(block: Any, text: str) -> Any:
    """Return the block with new text. Its citations are removed, because they point into the old text."""
    if not isinstance(block, dict):
        return text
    if "type" not in block:
        return block | {"text": text}
    if block["type"] == "refusal":
        return block | {"refusal": text}
    if block["type"] not in TEXT_TYPES:
        return {"type": "text", "text": text}
    emptied: Raw = {key: [] for key in ("annotations", "logprobs") if block.get(key)}
    return without(block, ["citations"] if block.get("citations") else []) | {"text": text} | emptied
