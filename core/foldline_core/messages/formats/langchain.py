"""LangChain messages, as `messages_to_dict` gives them."""

from collections.abc import Sequence
from types import NoneType
from typing import Any

from foldline_core.messages.codec import Codec, Mismatch, with_leading_text
from foldline_core.messages.formats import openai
from foldline_core.messages.view import Call, Media, Message, Opaque, Raw, Reasoning, Result, Text
from foldline_core.messages.wire.blocks import LocatedPart, at, content_parts, or_empty_text, read_result
from foldline_core.messages.wire.checks import Node, check_content, require_content
from foldline_core.messages.wire.json_values import arguments_object, arguments_text, text_at, to_json, without
from foldline_core.messages.wire.media import inline, on_web
from foldline_core.messages.wire.writing import (
    OWN_FIELDS,
    Written,
    content_blocks,
    is_user_turn,
    join_calls,
    native,
    plain,
)

ROLES = {
    "system": "system",
    "human": "user",
    "ai": "assistant",
    "tool": "tool",
    "function": "tool",
    "chat": "",
    "SystemMessageChunk": "system",
    "HumanMessageChunk": "user",
    "AIMessageChunk": "assistant",
    "ToolMessageChunk": "tool",
    "FunctionMessageChunk": "tool",
    "ChatMessageChunk": "",
}
CALL_LISTS = ("tool_calls", "invalid_tool_calls")

_TYPES = {"system": "system", "user": "human", "tool": "human", "assistant": "ai"}
_CONTENT = ("data", "content")
_EXTRAS = ("data", "additional_kwargs")
# A provider's own spelling of a call, which its integration keeps in the content beside `tool_calls`.
_CALL_BLOCKS = ("tool_use", "tool_call", "tool_call_chunk", "invalid_tool_call", "function_call", "custom_tool_call")
_NEVER_NULL = ("additional_kwargs", "response_metadata", "status", "tool_call_chunks", *CALL_LISTS)


def speaker(raw: Raw) -> tuple[str, str]:
    data = raw["data"]
    role = ROLES[raw["type"]] or {"ai": "assistant"}.get(data["role"], data["role"])
    return role, text_at(data, "name")


def locate_parts(raw: Raw) -> list[LocatedPart]:
    data, role = raw["data"], ROLES[raw["type"]]
    content = data.get("content")
    if role == "tool":
        call_id = text_at(data, "tool_call_id") or openai.LEGACY_ID.format(text_at(data, "name"))
        return [LocatedPart(read_result(call_id, content, is_error=data.get("status") == "error"), ("data",))]
    found = list(content_parts(content, _CONTENT))
    if role == "assistant":
        found = _reply_parts(raw, found)
    return or_empty_text(found, content, _CONTENT)


def _reply_parts(raw: Raw, said: list[LocatedPart]) -> list[LocatedPart]:
    data = raw["data"]
    extras = data.get("additional_kwargs") or {}
    calls = [
        LocatedPart(
            Call(text_at(call, "id"), text_at(call, "name"), arguments_text(call.get("args"))), ("data", key, index)
        )
        for key in CALL_LISTS
        for index, call in enumerate(data.get(key) or ())
    ]
    if not calls and extras.get("tool_calls"):
        calls = [
            LocatedPart(openai.read_call(call), (*_EXTRAS, "tool_calls", i))
            for i, call in enumerate(extras["tool_calls"])
        ]
    elif not calls and extras.get("function_call"):
        calls = [LocatedPart(Opaque(to_json(extras["function_call"])), (*_EXTRAS, "function_call"))]
    ids = {located.part.id for located in calls if isinstance(located.part, Call)}
    said = [located for located in said if not _repeats(at(raw, located.path), ids)]
    if text_at(data, "response_metadata", "model_provider").startswith("google"):
        # Gemini's thought signatures are spelled like Claude's, but are not bound to their prefix.
        said = [LocatedPart(Reasoning(part.text) if isinstance(part, Reasoning) else part, path) for part, path in said]
    if thought := text_at(extras, "reasoning_content"):
        said.insert(0, LocatedPart(Reasoning(thought), (*_EXTRAS, "reasoning_content")))
    if refusal := text_at(extras, "refusal"):
        said.append(LocatedPart(Text(refusal), (*_EXTRAS, "refusal")))
    return said + calls


def _repeats(block: object, ids: set[str]) -> bool:
    return text_at(block, "type") in _CALL_BLOCKS and (text_at(block, "call_id") or text_at(block, "id")) in ids


def with_arguments(call: Raw, arguments: str) -> Raw:
    if "args" not in call and ("function" in call or "custom" in call):
        return openai.with_arguments(call, arguments)
    return call | {"args": arguments_object(arguments) if isinstance(call.get("args"), dict) else arguments}


def with_output(data: Raw, text: str) -> Raw:
    return data | {"content": text}


def new_message(role: str, content: Any) -> Raw:
    return _message(_TYPES[role], content)


def tidy_edited(raw: Raw, changed: Sequence[Call]) -> Raw:
    """Removes the other copies of calls that were changed or dropped, or an integration would send the old ones."""
    if not changed:
        return raw
    data, ids = raw["data"], {call.id for call in changed}
    if isinstance(data.get("content"), list):
        data["content"] = [block for block in data["content"] if not _repeats(block, ids)]
    if data.get("tool_call_chunks"):
        data["tool_call_chunks"] = []
    if data.get("additional_kwargs") and any(key in data for key in CALL_LISTS):
        data["additional_kwargs"] = without(data["additional_kwargs"], ("tool_calls", "function_call"))
    return raw


def write(messages: Sequence[Message], cache_marks: Sequence[int]) -> Written:
    written = Written()
    for message in join_calls(messages, "langchain"):
        raw = native(message, "langchain")
        if raw is None:
            written.messages += [*map(_result, message.results), *_built(message)]
        elif message.parts:
            data = without(raw["data"], nulls=_NEVER_NULL)
            content = "" if data.get("content") is None else data["content"]
            written.messages.append(without(raw, OWN_FIELDS) | {"data": data | {"content": content}})
    return written


def _message(kind: str, content: Any, name: str = "", **fields: Any) -> Raw:
    common = {"content": content, "additional_kwargs": {}, "response_metadata": {}, "type": kind}
    return {"type": kind, "data": common | {"name": name or None, "id": None} | fields}


def _result(result: Result) -> Raw:
    content = plain(content_blocks((Text(result.text), *result.media), "text", _media_block))
    return _message("tool", content, tool_call_id=result.call_id, status="error" if result.is_error else "success")


def _built(message: Message) -> list[Raw]:
    blocks = content_blocks(message.parts, "text", _media_block if message.role in ("user", "tool") else None)
    calls = [
        {"name": call.name, "args": arguments_object(call.arguments), "id": call.id, "type": "tool_call"}
        for call in message.calls
    ]
    if not (blocks or calls or is_user_turn(message)):
        return []
    fields = {"tool_calls": calls} if message.role == "assistant" else {}
    return [_message(_TYPES[message.role], plain(blocks), message.name, **fields)]


def _media_block(item: Media) -> Raw | None:
    mime_type, data = inline(item)
    if not (data or on_web(item)):
        return None
    block: Raw = {"type": item.kind} | ({"base64": data, "mime_type": mime_type} if data else {"url": item.url})
    return block | {"extras": {"filename": item.filename}} if item.filename else block


def check(message: Node) -> None:
    if message.value.get("type") == "remove":
        message.fail("is a RemoveMessage, but turns are append-only; rewind the session instead")
    role = ROLES[message.choice("type", ROLES)]
    if not isinstance(message.value.get("data"), dict):
        message.fail("has no `data` object; convert messages with langchain_core.messages.messages_to_dict")
    data = message.field("data", dict)
    require_content(data, "tool_calls")
    check_content(data, "content", loose=True)
    data.field("name", str, NoneType)
    extras = data.field("additional_kwargs", dict, NoneType)
    if not role:
        data.field("role", str)
    elif role == "tool":
        data.field("name" if message.value["type"].lower().startswith("function") else "tool_call_id", str)
    elif role == "assistant":
        for key in CALL_LISTS:
            for call in data.field(key, list, NoneType):
                call.must_be(dict).field("id", str, NoneType)
                if key == "tool_calls":
                    call.field("name", str)
                    call.field("args", dict)
        if extras.value and not any(data.value.get(key) for key in CALL_LISTS):
            openai.check_calls(extras)


def message_sign(raw: Raw) -> str | None:
    kind = text_at(raw, "type")
    return f'the type "{kind}"' if "role" not in raw and (kind in ROLES or kind == "remove") else None


def mismatch(raw: Raw) -> Mismatch | None:
    return Mismatch("openai", "a role and no `data`") if "role" in raw else None


CODEC = Codec(
    check=check,
    speaker=speaker,
    locate_parts=locate_parts,
    write=write,
    new_message=new_message,
    with_arguments=with_arguments,
    with_output=with_output,
    # LangChain's `bind_tools` takes OpenAI's form.
    tool_definition=openai.tool_definition,
    tidy_edited=tidy_edited,
    with_leading_text=lambda raw, text: raw | {"data": with_leading_text(raw["data"], text)},
    message_sign=message_sign,
    mismatch=mismatch,
)
