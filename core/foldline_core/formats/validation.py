"""What a posted message must be. Unknown fields and blocks pass; what Foldline reads has to have its shape."""

from collections.abc import Callable, Collection, Iterator
from datetime import datetime
from types import NoneType
from typing import Any, NoReturn

from foldline_core.errors import InvalidError
from foldline_core.formats import langchain, responses, responses_tools
from foldline_core.formats.blocks import TEXT_TYPES
from foldline_core.formats.crossing import KIND_FIELD
from foldline_core.formats.dialects import DIALECTS, read
from foldline_core.formats.recognition import other_format
from foldline_core.formats.values import MAX_DEPTH, text_at, too_deep
from foldline_core.messages import Format, Raw

_KINDS = {str: "text", dict: "an object", list: "a list", bool: "true or false", NoneType: "null"}


def validate(raw: object, format: Format, where: str) -> None:
    """Raises InvalidError, with the code `wrong_format` or `invalid_message`, naming `where` and the field."""
    message = _Node(raw, where).must_be(dict)
    if too_deep(raw):
        message.fail(f"is nested more than {MAX_DEPTH} levels deep; send such data as JSON text")
    if other := other_format(message.value, format):
        right, sign = other
        detail = (
            f'{where} has {sign}, so it is in the "{right}" format, not "{format}". Post it with "format": "{right}".'
        )
        raise InvalidError("wrong_format", detail, format=right)
    message.field("pin", bool, NoneType)
    created_at = message.field("created_at", str, NoneType)
    if created_at.value is not None:
        try:
            datetime.fromisoformat(created_at.value)
        except ValueError:
            created_at.fail("must be an ISO 8601 time, such as 2025-03-01T09:30:00Z")
    _CHECKS[format](message)
    if message.value.get(KIND_FIELD) is not None:
        message.choice(KIND_FIELD, ("request", "output"))
        if read(message.value, format).role != "user":
            message.field(KIND_FIELD, str).fail("is for a user message with text; leave it out of any other")


def read_system(system: str | list[Any], format: Format) -> list[Raw]:
    """A POST's `system` field, which is text, text blocks or system messages, as system messages of `format`."""
    items = _Node(system, "system").must_be(str, list)
    if not system:
        return []
    if isinstance(system, list) and all(isinstance(item, dict) and {"role", "data"} & item.keys() for item in system):
        for item in items:
            validate(item.value, format, item.where)
            if read(item.value, format).role != "system":
                item.fail("must be a system message; post the others in `messages`")
        return list(system)
    content: str | list[Raw] = system
    if isinstance(system, list):
        for block in items:
            block.must_be(dict).choice("type", ("text", "input_text"))
            block.field("text", str)
        content = [block | {"type": "input_text" if format == "responses" else "text"} for block in system]
    raw = DIALECTS[format].saying("system", content)
    validate(raw, format, "system")
    return [raw]


class _Node:
    """A value, and how an error names it. Iterating gives a list's items, and nothing for any other value."""

    def __init__(self, value: Any, where: str) -> None:
        self.value, self.where = value, where

    def __iter__(self) -> Iterator["_Node"]:
        for index, item in enumerate(self.value if isinstance(self.value, list) else ()):
            yield _Node(item, f"{self.where}[{index}]")

    def fail(self, problem: str) -> NoReturn:
        raise InvalidError("invalid_message", f"{self.where} {problem}.")

    def must_be(self, *kinds: type) -> "_Node":
        if not isinstance(self.value, kinds):
            wanted = " or ".join(_KINDS[kind] for kind in kinds)
            found = "missing or null" if self.value is None else _KINDS.get(type(self.value), "a number")
            self.fail(f"must be {wanted}, but is {found}")
        return self

    def field(self, key: str, *kinds: type) -> "_Node":
        return _Node(self.value.get(key), f"{self.where}.{key}").must_be(*kinds)

    def choice(self, key: str, choices: Collection[str]) -> str:
        chosen = text_at(self.value, key)
        if chosen not in choices:
            _Node(chosen, f"{self.where}.{key}").fail(f"must be one of {', '.join(choices)}")
        return chosen


def _content(holder: _Node, key: str, *, loose: bool = False) -> _Node:
    """With `loose`, as in LangChain, a block may be a string or lack a type."""
    content = holder.field(key, str, list, NoneType)
    for block in content:
        block.must_be(*((dict, str) if loose else (dict,)))
        if isinstance(block.value, dict):
            kind = block.field("type", *((str, NoneType) if loose else (str,))).value
            if kind in TEXT_TYPES:
                block.field("text", str)
            block.field("cache_control", dict, NoneType)
    return content


def _needs_content(message: _Node, *instead: str) -> None:
    if "content" not in message.value and not any(message.value.get(key) for key in instead):
        message.fail("has no `content`; give it text or a list of blocks")


def _check_chat(message: _Node) -> None:
    role = message.choice("role", ("system", "developer", "user", "assistant", "tool", "function"))
    _content(message, "content")
    message.field("name", *((str,) if role == "function" else (str, NoneType)))
    if role == "tool":
        message.field("tool_call_id", str)
    if role != "assistant":
        _needs_content(message)
        for key in ("tool_calls", "function_call", "audio", "refusal"):
            if message.value.get(key):
                message.fail(f"has `{key}`, which only an assistant message may have")
        return
    message.field("refusal", str, NoneType)
    message.field("audio", dict, NoneType)
    _check_chat_calls(message)
    if (legacy := message.field("function_call", dict, NoneType)).value:
        legacy.field("name", str)


def _check_chat_calls(holder: _Node) -> None:
    for call in holder.field("tool_calls", list, NoneType):
        call.must_be(dict).field("id", str, NoneType)
        call.field("custom" if call.value.get("type") == "custom" else "function", dict).field("name", str)


def _check_responses(item: _Node) -> None:
    item.field("type", str, NoneType)
    kind = responses.item_type(item.value)
    if kind == "message":
        item.choice("role", ("system", "developer", "user", "assistant"))
        _needs_content(item)
        _content(item, "content")
    elif kind == "item_reference" and not text_at(item.value, "id"):
        item.fail("needs a `role` and `content`, or a `type`")
    elif kind in ("function_call", "custom_tool_call"):
        item.field("call_id", str)
        item.field("name", str)
    elif kind == "shell_call_output":
        for run in item.field("output", list):
            run.must_be(dict)
    elif kind == "computer_call_output":
        item.field("output", dict)
    elif kind in responses_tools.ANSWERS:
        _content(item, "output")


def _check_anthropic(message: _Node) -> None:
    role = message.choice("role", ("system", "user", "assistant"))
    _needs_content(message, "output_config")
    if role != "system" and message.value.get("output_config"):
        message.fail("has `output_config`, which only a system message may have")
    for block in _content(message, "content"):
        kind = block.value["type"]
        home = {
            "tool_use": "assistant",
            "thinking": "assistant",
            "redacted_thinking": "assistant",
            "tool_result": "user",
        }
        if home.get(kind, role) != role:
            block.fail(f'is a {kind} block, which belongs in a message with the role "{home[kind]}"')
        if kind == "tool_use":
            block.field("id", str)
            block.field("name", str)
            block.field("input", dict)
        elif kind == "tool_result":
            block.field("tool_use_id", str)
            _content(block, "content")
        elif kind == "text":
            for citation in block.field("citations", list, NoneType):
                citation.must_be(dict)


def _check_langchain(message: _Node) -> None:
    if message.value.get("type") == "remove":
        message.fail("is a RemoveMessage, but turns are append-only; rewind the session instead")
    role = langchain.ROLES[message.choice("type", langchain.ROLES)]
    if not isinstance(message.value.get("data"), dict):
        message.fail("has no `data` object; convert messages with langchain_core.messages.messages_to_dict")
    data = message.field("data", dict)
    _needs_content(data, "tool_calls")
    _content(data, "content", loose=True)
    data.field("name", str, NoneType)
    extras = data.field("additional_kwargs", dict, NoneType)
    if not role:
        data.field("role", str)
    elif role == "tool":
        data.field("name" if message.value["type"].lower().startswith("function") else "tool_call_id", str)
    elif role == "assistant":
        for key in langchain.CALL_LISTS:
            for call in data.field(key, list, NoneType):
                call.must_be(dict).field("id", str, NoneType)
                if key == "tool_calls":
                    call.field("name", str)
                    call.field("args", dict)
        if extras.value and not any(data.value.get(key) for key in langchain.CALL_LISTS):
            _check_chat_calls(extras)


_CHECKS: dict[Format, Callable[[_Node], None]] = {
    "openai": _check_chat,
    "responses": _check_responses,
    "anthropic": _check_anthropic,
    "langchain": _check_langchain,
}
