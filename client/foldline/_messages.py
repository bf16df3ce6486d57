"""Encoding the caller's messages as JSON. SDK objects are recognized by duck typing, so no SDK has to be installed."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import msgspec

from foldline._errors import FoldlineError
from foldline.types import Format

_SYSTEM_ROLES = ("system", "developer")
_LANGCHAIN_SYSTEM_TYPES = ("system", "SystemMessageChunk")
_LANGCHAIN_GENERATED_ID = re.compile(r"(lc_run-+|lc_)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(-\d+)?")


class EncodedMessages(NamedTuple):
    """A list of messages, each encoded as JSON, and their format."""

    format: Format
    encoded: list[bytes]
    prompt_length: int
    """How many of the first messages are system messages."""


def encode(value: object, name: str = "The request") -> bytes:
    """Return the value as compact UTF-8 JSON. `name` is what an error message calls the value."""
    try:
        text = json.dumps(value, default=_to_builtins, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    except (TypeError, ValueError, RecursionError) as error:
        raise FoldlineError("not_json", f"{name} cannot be written as JSON: {error}.") from error
    # A lone surrogate cannot be encoded as UTF-8. Its backslash escape is valid JSON, which the server accepts.
    return text.encode(errors="backslashreplace")


def encode_messages(messages: Iterable[object], format: Format | None) -> EncodedMessages:
    """Encode each message. If `format` is None, it is `langchain` for LangChain's objects and `openai` otherwise."""
    if isinstance(messages, str | bytes | Mapping) or hasattr(messages, "model_dump"):
        raise FoldlineError("invalid_request", "messages: give a list, even of one message.")
    given = list(messages)
    encoded = [encode(message, f"messages[{i}]") for i, message in enumerate(given)]
    prompt_length = 0
    while prompt_length < len(encoded) and _is_system(json.loads(encoded[prompt_length])):
        prompt_length += 1
    if not format:
        format = "langchain" if any(map(_is_langchain, given)) else "openai"
    return EncodedMessages(format, encoded, prompt_length)


def system_message(content: object, format: Format) -> object:
    if format == "langchain":
        return {"type": "system", "data": {"content": content}}
    if format == "gemini":
        return {"role": "system", "parts": [{"text": content}] if isinstance(content, str) else content}
    return {"role": "system", "content": content}


def _is_system(message: object) -> bool:
    if not isinstance(message, dict):
        return False
    if isinstance(data := message.get("data"), dict):
        return message.get("type") in _LANGCHAIN_SYSTEM_TYPES or data.get("role") in _SYSTEM_ROLES
    return message.get("role") in _SYSTEM_ROLES


def _is_langchain(value: object) -> bool:
    return hasattr(value, "additional_kwargs") and hasattr(value, "model_dump")


def _to_builtins(value: Any) -> Any:
    """Convert an object that `json` cannot encode, such as an SDK's message, to dicts and lists."""
    if _is_langchain(value):
        # A tool's artifact can be any object, and is never sent to a model.
        data = value.model_dump(exclude={"artifact"})
        # LangChain generates new ids each time that it rebuilds the same history, which would look like an edit.
        if _LANGCHAIN_GENERATED_ID.fullmatch(value.id or ""):
            data["id"] = None
        return {"type": value.type, "data": data}
    if hasattr(value, "model_dump"):
        # Of a whole Anthropic response, only the role and the content belong in a history.
        if hasattr(value, "stop_reason") and hasattr(value, "role"):
            return {"role": value.role, "content": value.content}
        # These are the options with which the OpenAI and Anthropic SDKs serialize their own objects in a request.
        unsent = getattr(value, "__api_exclude__", None)
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=unsent, warnings=False)
    return dict(value) if isinstance(value, Mapping) else msgspec.to_builtins(value)
