"""JSON values as the formats need them: compact text, bounded depth, arguments as an object."""

import json
from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from foldline_core.messages.view import Raw

# Well inside Python's recursion limit and pydantic's, so that whatever is accepted can be copied and encoded.
MAX_DEPTH = 100


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def arguments_text(arguments: object) -> str:
    if arguments is None:
        return "{}"
    return arguments if isinstance(arguments, str) else to_json(arguments)


def arguments_object(arguments: str) -> Raw:
    """Parse arguments for a format that needs an object. Text that is no JSON object goes under `arguments`."""
    if not arguments.strip():
        return {}
    try:
        value = msgspec.json.decode(arguments)
    except (msgspec.DecodeError, ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict) and not too_deep(value) else {"arguments": arguments}


def levels(value: object) -> Iterator[list[Any]]:
    """The objects and arrays of a value, outermost first, one list for each depth."""
    level = [value]
    while level := [item for item in level if isinstance(item, dict | list)]:
        yield level
        level = [child for item in level for child in _children(item)]


def _children(item: Any) -> Any:
    return item.values() if isinstance(item, dict) else item


def too_deep(value: object) -> bool:
    return any(depth >= MAX_DEPTH for depth, _ in enumerate(levels(value)))


def text_at(value: object, *keys: str) -> str:
    """The text at a path of keys, or "" if anything else is there."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def without(raw: Raw, keys: Collection[str] = (), *, nulls: Collection[str] = ()) -> Raw:
    """A copy that lacks `keys`, and those of `nulls` that are null."""
    return {key: value for key, value in raw.items() if key not in keys and not (value is None and key in nulls)}
