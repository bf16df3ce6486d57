"""LangChain messages, as `messages_to_dict` gives them."""

from collections.abc import Sequence
from typing import Any

from foldline_core.formats import chat
from foldline_core.formats.blocks import Slot, at, content_slots, or_silence, read_result
from foldline_core.formats.crossing import OWN_FIELDS, Written, content_blocks, is_user_turn, join_calls, native, plain
from foldline_core.formats.media import inline, on_web
from foldline_core.formats.values import arguments_object, arguments_text, text_at, to_json, without
from foldline_core.messages import Call, Media, Message, Opaque, Raw, Reasoning, Result, Text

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


def slots(raw: Raw) -> list[Slot]:
    data, role = raw["data"], ROLES[raw["type"]]
    content = data.get("content")
    if role == "tool":
        call_id = text_at(data, "tool_call_id") or chat.LEGACY_ID.format(text_at(data, "name"))
        return [Slot(read_result(call_id, content, is_error=data.get("status") == "error"), ("data",))]
    found = list(content_slots(content, _CONTENT))
    if role == "assistant":
        found = _reply_slots(raw, found)
    return or_silence(found, content, _CONTENT)


def _reply_slots(raw: Raw, said: list[Slot]) -> list[Slot]:
    data = raw["data"]
    extras = data.get("additional_kwargs") or {}
    calls = [
        Slot(Call(text_at(call, "id"), text_at(call, "name"), arguments_text(call.get("args"))), ("data", key, index))
        for key in CALL_LISTS
        for index, call in enumerate(data.get(key) or ())
    ]
    if not calls and extras.get("tool_calls"):
        calls = [Slot(chat.read_call(call), (*_EXTRAS, "tool_calls", i)) for i, call in enumerate(extras["tool_calls"])]
    elif not calls and extras.get("function_call"):
        calls = [Slot(Opaque(to_json(extras["function_call"])), (*_EXTRAS, "function_call"))]
    ids = {slot.part.id for slot in calls if isinstance(slot.part, Call)}
    said = [slot for slot in said if not _repeats(at(raw, slot.path), ids)]
    if text_at(data, "response_metadata", "model_provider").startswith("google"):
        # Gemini's thought signatures are spelled like Claude's, but are not bound to their prefix.
        said = [Slot(Reasoning(part.text) if isinstance(part, Reasoning) else part, path) for part, path in said]
    if thought := text_at(extras, "reasoning_content"):
        said.insert(0, Slot(Reasoning(thought), (*_EXTRAS, "reasoning_content")))
    if refusal := text_at(extras, "refusal"):
        said.append(Slot(Text(refusal), (*_EXTRAS, "refusal")))
    return said + calls


def _repeats(block: object, ids: set[str]) -> bool:
    return text_at(block, "type") in _CALL_BLOCKS and (text_at(block, "call_id") or text_at(block, "id")) in ids


def with_arguments(call: Raw, arguments: str) -> Raw:
    if "args" not in call and ("function" in call or "custom" in call):
        return chat.with_arguments(call, arguments)
    return call | {"args": arguments_object(arguments) if isinstance(call.get("args"), dict) else arguments}


def with_output(data: Raw, text: str) -> Raw:
    return data | {"content": text}


def saying(role: str, content: Any) -> Raw:
    return _message(_TYPES[role], content)


def settle(raw: Raw, changed: Sequence[Call]) -> Raw:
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
