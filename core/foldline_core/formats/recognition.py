"""Telling which format a message is in, from the signs that only one format has."""

from foldline_core.formats.langchain import ROLES as LANGCHAIN_TYPES
from foldline_core.formats.values import text_at
from foldline_core.messages import Format, Raw

_BLOCKS: dict[str, Format] = {
    "tool_use": "anthropic",
    "tool_result": "anthropic",
    "server_tool_use": "anthropic",
    "redacted_thinking": "anthropic",
    "input_text": "responses",
    "output_text": "responses",
    "input_image": "responses",
    "input_file": "responses",
    "image_url": "openai",
    "file": "openai",
}


def other_format(raw: Raw, posted_as: Format) -> tuple[Format, str] | None:
    """The format that a message is in, with the sign of it, if that is plainly not the one it was posted as."""
    found = _sign(raw) or _shared_sign(raw, posted_as)
    return found if found and found[0] != posted_as else None


def _sign(raw: Raw) -> tuple[Format, str] | None:
    kind = text_at(raw, "type")
    if "role" not in raw and (kind in LANGCHAIN_TYPES or kind == "remove"):
        return "langchain", f'the type "{kind}"'
    if kind == "additional_tools" or (kind not in ("", "message") and "role" not in raw):
        return None if "data" in raw else ("responses", "a type and no role")
    if raw.get("role") in ("tool", "function"):
        return "openai", f'the role "{raw["role"]}"'
    for key in ("tool_calls", "function_call"):
        if raw.get(key):
            return "openai", f"`{key}`"
    for block in _blocks(raw):
        kind = text_at(block, "type")
        if kind in _BLOCKS:
            return _BLOCKS[kind], f'a block of type "{kind}"'
        if (kind in ("image", "document") and "source" in block) or (kind == "thinking" and "signature" in block):
            return "anthropic", f'a block of type "{kind}"'
    return None


def _shared_sign(raw: Raw, posted_as: Format) -> tuple[Format, str] | None:
    """Signs that fit several formats, but not this one."""
    if posted_as == "langchain" and "role" in raw:
        return "openai", "a role and no `data`"
    if posted_as == "anthropic" and raw.get("role") == "developer":
        return "openai", 'the role "developer"'
    if posted_as == "responses" and any(text_at(block, "type") == "text" for block in _blocks(raw)):
        return "openai", 'a block of type "text"'
    return None


def _blocks(raw: Raw) -> list[Raw]:
    content = raw.get("content")
    return content if "role" in raw and isinstance(content, list) else []
