"""The caller's messages as JSON. The SDKs' objects are known by their shape, so none of them is imported."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import msgspec

from foldline._errors import FoldlineError
from foldline.types import Format

_SYSTEM_ROLES = ("system", "developer")
_LANGCHAIN_SYSTEM_TYPES = ("system", "SystemMessageChunk")
_MADE_UP_ID = re.compile(r"(lc_run-+|lc_)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(-\d+)?")


class Messages(NamedTuple):
    format: Format
    encoded: list[bytes]
    leading: int
    """How many at the start are the system prompt."""


def encode(value: object, name: str = "The request") -> bytes:
    try:
        text = json.dumps(value, default=_plain, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    except (TypeError, ValueError, RecursionError) as error:
        raise FoldlineError("not_json", f"{name} cannot be written as JSON: {error}.") from error
    # Half an emoji is no UTF-8, but its escape is JSON.
    return text.encode(errors="backslashreplace")


def encode_messages(messages: Iterable[object], format: Format | None) -> Messages:
    if isinstance(messages, str | bytes | Mapping) or hasattr(messages, "model_dump"):
        raise FoldlineError("invalid_request", "messages: give a list, even of one message.")
    given = list(messages)
    encoded = [encode(message, f"messages[{i}]") for i, message in enumerate(given)]
    leading = next((i for i, data in enumerate(encoded) if not _is_system(json.loads(data))), len(encoded))
    return Messages(format or ("langchain" if any(map(_is_langchain, given)) else "openai"), encoded, leading)


def system_message(content: object, format: Format) -> object:
    if format == "langchain":
        return {"type": "system", "data": {"content": content}}
    return {"role": "system", "content": content}


def _is_system(message: object) -> bool:
    if not isinstance(message, dict):
        return False
    if isinstance(data := message.get("data"), dict):
        return message.get("type") in _LANGCHAIN_SYSTEM_TYPES or data.get("role") in _SYSTEM_ROLES
    return message.get("role") in _SYSTEM_ROLES


def _is_langchain(value: object) -> bool:
    return hasattr(value, "additional_kwargs") and hasattr(value, "model_dump")


def _plain(value: Any) -> Any:
    if _is_langchain(value):
        # An artifact can be any object, and no model sees it. An id that LangChain made up is new each time that the
        # same history is rebuilt, and would read as an edit.
        data = value.model_dump(exclude={"artifact"})
        return {"type": value.type, "data": data | {"id": None} if _MADE_UP_ID.fullmatch(value.id or "") else data}
    if hasattr(value, "model_dump"):
        if hasattr(value, "stop_reason") and hasattr(value, "role"):
            return {"role": value.role, "content": value.content}
        # As the OpenAI and Anthropic SDKs write their own objects into a request.
        unsent = getattr(value, "__api_exclude__", None)
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=unsent, warnings=False)
    return dict(value) if isinstance(value, Mapping) else msgspec.to_builtins(value)
