"""Checking the shape of posted JSON, with errors that name the field at fault."""

from collections.abc import Collection, Iterator
from types import NoneType
from typing import Any, NoReturn

from foldline_core.errors import InvalidError
from foldline_core.messages.wire.blocks import TEXT_TYPES
from foldline_core.messages.wire.json_values import text_at

_KINDS = {str: "text", dict: "an object", list: "a list", bool: "true or false", NoneType: "null"}


class Node:
    """A JSON value with its path, for error messages. Iterating over it yields a list's items, or else nothing."""

    def __init__(self, value: Any, where: str) -> None:
        self.value, self.where = value, where

    def __iter__(self) -> Iterator["Node"]:
        for index, item in enumerate(self.value if isinstance(self.value, list) else ()):
            yield Node(item, f"{self.where}[{index}]")

    def fail(self, problem: str) -> NoReturn:
        raise InvalidError("invalid_message", f"{self.where} {problem}.")

    def must_be(self, *kinds: type) -> "Node":
        if not isinstance(self.value, kinds):
            wanted = " or ".join(_KINDS[kind] for kind in kinds)
            found = "missing or null" if self.value is None else _KINDS.get(type(self.value), "a number")
            self.fail(f"must be {wanted}, but is {found}")
        return self

    def field(self, key: str, *kinds: type) -> "Node":
        return Node(self.value.get(key), f"{self.where}.{key}").must_be(*kinds)

    def choice(self, key: str, choices: Collection[str]) -> str:
        chosen = text_at(self.value, key)
        if chosen not in choices:
            Node(chosen, f"{self.where}.{key}").fail(f"must be one of {', '.join(choices)}")
        return chosen


def check_content(holder: Node, key: str, *, loose: bool = False) -> Node:
    """Check a content field and return it. With `loose`, a block may be a string or lack a type, as in LangChain."""
    content = holder.field(key, str, list, NoneType)
    for block in content:
        block.must_be(*((dict, str) if loose else (dict,)))
        if isinstance(block.value, dict):
            kind = block.field("type", *((str, NoneType) if loose else (str,))).value
            if kind in TEXT_TYPES:
                block.field("text", str)
            block.field("cache_control", dict, NoneType)
    return content


def require_content(message: Node, *instead: str) -> None:
    if "content" not in message.value and not any(message.value.get(key) for key in instead):
        message.fail("has no `content`; give it text or a list of blocks")
