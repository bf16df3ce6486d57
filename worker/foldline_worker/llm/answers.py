"""Parses a model's text into a typed answer. Many servers ignore the schema, so every answer is validated here."""

import re
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from foldline_worker.llm.failures import RejectedError

A = TypeVar("A", bound=Struct)
T = TypeVar("T")

_THINKING_ENDS = re.compile(r"</think(?:ing)?>")


def parse(text: str, shape: type[A]) -> A:
    """Return the JSON object in `text` as a `shape`, ignoring any reasoning, code fence or prose around it.

    Raise RejectedError if there is no such object.
    """
    if not text.lstrip().startswith("{"):
        text = _THINKING_ENDS.split(text, maxsplit=1)[-1]
        if text.lstrip().startswith("<think"):
            raise RejectedError("it is only reasoning")
    try:
        found = msgspec.json.decode(text[text.find("{") : text.rfind("}") + 1])
        return msgspec.convert(_without_nulls(found), shape, strict=False)
    except (ValueError, RecursionError):
        raise RejectedError("it is not the JSON that was asked for") from None


def item_of(item: object, shape: type[T]) -> T | None:
    """Return one item of an answer's list as a `shape`, or None if it is malformed."""
    try:
        return msgspec.convert(item, shape, strict=False)
    except msgspec.ValidationError:
        return None


def _without_nulls(value: object) -> object:
    """Drop null fields, so that their defaults apply. A model that ignores the schema writes null for "nothing"."""
    if isinstance(value, dict):
        return {name: _without_nulls(field) for name, field in value.items() if field is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


@cache
def schema_of(shape: type[Struct]) -> dict[str, Any]:
    """Return the shape's schema in the subset of JSON Schema that servers accept in strict mode.

    It has no titles or descriptions, because the schema is paid for on every call.
    """
    (root,), definitions = msgspec.json.schema_components([shape], ref_template="{name}")

    def strict(node: dict[str, Any]) -> dict[str, Any]:
        node = definitions.get(node.get("$ref", ""), node)
        if "properties" in node:
            fields = {name: strict(field) for name, field in node["properties"].items()}
            return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
        if "items" in node:
            return {"type": "array", "items": strict(node["items"])}
        if {"type": "string"} in node.get("anyOf", ()):
            return {"type": "string"}  # Ask only for a string, though a number is accepted too.
        if "anyOf" in node:
            return {"anyOf": [strict(option) for option in node["anyOf"]]}
        return {"type": "string", "enum": node["enum"]} if "enum" in node else {"type": node["type"]}

    return strict(root)
