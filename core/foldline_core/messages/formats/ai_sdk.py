"""Vercel's AI SDK. Both model messages and UI messages are read, and model messages are written."""

from collections.abc import Sequence
from types import NoneType
from typing import Any

from foldline_core.messages.codec import Codec, with_leading_text
from foldline_core.messages.view import Call, GroupEnding, Media, Message, Part, Raw, Reasoning, Result, Text
from foldline_core.messages.wire.blocks import LocatedPart, read_opaque
from foldline_core.messages.wire.checks import Node, check_content, require_content
from foldline_core.messages.wire.json_values import arguments_object, arguments_text, text_at, to_json, without
from foldline_core.messages.wire.media import inline, media_of_type, on_web, placeholder
from foldline_core.messages.wire.ui_messages import (
    DENIED,
    is_tool_part,
    is_ui_message,
    model_messages,
    model_parts,
    ui_parts,
    with_ui_output,
)
from foldline_core.messages.wire.writing import (
    OWN_FIELDS,
    Written,
    content_blocks,
    is_user_turn,
    join_calls,
    native,
    plain,
    tool_name,
    with_speaker,
)

_APPROVALS = ("tool-approval-request", "tool-approval-response")
_MEDIA_PARTS = ("image", "file", "media", "image-data", "image-url", "file-data", "file-url")
_ONLY_IN_UI = ("id", "createdAt", "metadata", "annotations")


def speaker(raw: Raw) -> tuple[str, str]:
    # An approval stands between a call and its result, so it is read as a further piece of the reply.
    return ("assistant" if _is_approval(raw) else raw["role"]), ""


def _is_approval(raw: Raw) -> bool:
    blocks = raw["content"] if raw["role"] == "tool" else ()
    return bool(blocks) and all(block["type"] in _APPROVALS for block in blocks)


def locate_parts(raw: Raw) -> list[LocatedPart]:
    content, role = raw.get("content"), raw["role"]
    if is_ui_message(raw):
        converted = ((block, path) for part, path in ui_parts(raw) for block in model_parts(part))
        return [LocatedPart(part, path) for block, path in converted for part in _parts(block, "tool")]
    if isinstance(content, list):
        return [LocatedPart(part, ("content", at)) for at, block in enumerate(content) for part in _parts(block, role)]
    return [LocatedPart(Text(text_at(content)), ("content",))] if content or role != "system" else []


def _parts(block: Raw, role: str) -> list[Part]:
    kind, is_callers = block["type"], not block.get("providerExecuted")
    if kind == "text":
        return [Text(block["text"])]
    if kind == "reasoning":
        return [Reasoning(text_at(block, "text"), _is_signed(block))]
    if kind == "tool-call" and is_callers:
        return [Call(block["toolCallId"], block["toolName"], arguments_text(block.get(_input_key(block))))]
    if kind == "tool-result" and is_callers and role == "tool":
        return [_result(block)]
    if kind in _MEDIA_PARTS:
        return [_media(block)]
    return [] if kind in _APPROVALS else read_opaque(block)


def _is_signed(block: Raw) -> bool:
    keys = ("signature", "redactedData")
    return any(text_at(block, "providerOptions", name, key) for name in ("anthropic", "bedrock") for key in keys)


def _input_key(call: Raw) -> str:
    return "args" if "args" in call else "input"


def _result(block: Raw) -> Result:
    call_id = block["toolCallId"]
    if "output" not in block:
        return Result(call_id, _value_text(block.get("result")), bool(block.get("isError")))
    output = block["output"]
    kind, value = output["type"], output.get("value")
    if kind == "execution-denied":
        return Result(call_id, text_at(output, "reason") or DENIED, is_error=True)
    if kind != "content":
        return Result(call_id, _value_text(value), kind.startswith("error"))
    parts = [part for item in value for part in _parts(item, "")]
    text = "\n".join(part.text for part in parts if not isinstance(part, Media | Call))
    return Result(call_id, text, media=tuple(part for part in parts if isinstance(part, Media)))


def _value_text(value: object) -> str:
    return value if isinstance(value, str) else to_json(value)


def _media(block: Raw) -> Media:
    is_image = block["type"].startswith("image")
    mime_type = text_at(block, "mediaType") or text_at(block, "mimeType") or ("image/jpeg" if is_image else "")
    source = block.get("image") or block.get("data") or block.get("url")
    # From version 7 on, the data is an object that says what it holds.
    data = text_at(source) or text_at(source, "data") or text_at(source, "url")
    is_base64 = data and ":" not in data[:20]
    return media_of_type(
        mime_type, f"data:{mime_type};base64,{data}" if is_base64 else data, text_at(block, "filename")
    )


def with_arguments(call: Raw, arguments: str) -> Raw:
    return call | {_input_key(call): arguments_object(arguments)}


def with_output(result: Raw, text: str) -> Raw:
    if "state" in result:
        return with_ui_output(result, text)
    if "output" not in result:
        return without(result, ["experimental_content"]) | {"result": text}
    return result | {"output": {"type": "error-text" if _result(result).is_error else "text", "value": text}}


def new_message(role: str, content: Any) -> Raw:
    if role == "system" and isinstance(content, list):
        content = "\n".join(block["text"] for block in content)
    return {"role": role, "content": content}


def tidy_edited(raw: Raw, changed: Sequence[Call]) -> Raw:
    """Remove the fields in which a UI message of version 4 repeats its parts, since those have changed."""
    if not raw.get("parts"):
        return raw
    parts = [part for part in raw["parts"] if part["type"] != "tool-invocation" or "toolInvocation" in part]
    repeated = {"text": "content", "tool-invocation": "toolInvocations", "reasoning": "reasoning"}
    return without(raw, [repeated[part["type"]] for part in raw["parts"] if part["type"] in repeated]) | {
        "parts": parts
    }


def with_leading_part(raw: Raw, text: str) -> Raw:
    if not is_ui_message(raw):
        return with_leading_text(raw, text)
    return raw | {"parts": [{"type": "text", "text": text}, *(raw.get("parts") or ())]}


def steps(raw: Raw) -> list[Raw] | None:
    return model_messages(raw) if is_ui_message(raw) else None


def write(messages: Sequence[Message], cache_marks: Sequence[int]) -> Written:
    written = Written()
    names: dict[str, str] = {}
    for message in join_calls(messages, "ai-sdk"):
        if raw := native(message, "ai-sdk"):
            names |= {call.id: call.name for call in message.calls}
            written.messages += filter(_has_content, (_repaired(step, names) for step in steps(raw) or [raw]))
        else:
            written.messages += _built(message, names, written)
    return written


def _has_content(raw: Raw) -> bool:
    return raw.get("content") not in (None, [])


def _repaired(posted: Raw, names: dict[str, str]) -> Raw:
    raw = without(posted, OWN_FIELDS + _ONLY_IN_UI)
    if raw["role"] == "tool":
        # The placeholder of an erased result does not know its tool.
        raw["content"] = [
            block | {"toolName": names[block["toolCallId"]]} if text_at(block, "toolCallId") in names else block
            for block in raw["content"]
        ]
    return raw


def _built(message: Message, names: dict[str, str], written: Written) -> list[Raw]:
    role = "user" if message.role == "tool" else message.role
    results = [_result_block(result, names.get(result.call_id, "tool")) for result in message.results]
    blocks = content_blocks(with_speaker(message, written), "text", _file_block if role == "user" else None)
    for call in message.calls:
        name = names[call.id] = tool_name(call.name, written)
        blocks.append(
            {"type": "tool-call", "toolCallId": call.id, "toolName": name, "input": arguments_object(call.arguments)}
        )
    said = [new_message(role, plain(blocks))] if blocks or (is_user_turn(message) and not results) else []
    return [new_message("tool", results), *said] if results else said


def _result_block(result: Result, name: str) -> Raw:
    output: Raw = {"type": "error-text" if result.is_error else "text", "value": result.text}
    if result.media:
        output = {"type": "content", "value": [{"type": "text", "text": result.text}, *map(_attached, result.media)]}
    return {"type": "tool-result", "toolCallId": result.call_id, "toolName": name, "output": output}


def _attached(item: Media) -> Raw:
    mime_type, data = inline(item)
    if data:
        return {"type": "image-data" if item.kind == "image" else "file-data", "data": data, "mediaType": mime_type}
    return {"type": "text", "text": placeholder(item)}


def _file_block(item: Media) -> Raw | None:
    mime_type, data = inline(item)
    if data:
        named = {"filename": item.filename} if item.filename else {}
        return {"type": "file", "mediaType": mime_type, "data": data, **named}
    return {"type": "file", "mediaType": "image/*", "data": item.url} if item.kind == "image" and on_web(item) else None


def check(message: Node) -> None:
    if is_ui_message(message.value):
        _check_ui_message(message)
        return
    role = message.choice("role", ("system", "user", "assistant", "tool"))
    require_content(message)
    message.field("content", *{"system": (str,), "tool": (list,)}.get(role, (str, list)))
    for block in check_content(message, "content"):
        kind = block.value["type"]
        homes = {"tool-call": ("assistant",), "tool-result": ("tool", "assistant")}.get(kind)
        if homes:
            if role not in homes:
                block.fail(f'is a {kind} part, which belongs in a message with the role "{homes[0]}"')
            block.field("toolCallId", str)
            block.field("toolName", str)
        if kind == "tool-result" and "output" in block.value:
            output = block.field("output", dict)
            if output.field("type", str).value == "content":
                output.field("value", list)
                for item in check_content(output, "value"):
                    if item.value["type"].startswith("tool-"):
                        item.fail("must be text or a file")


def _check_ui_message(message: Node) -> None:
    role = message.choice("role", ("system", "user", "assistant"))
    tools = list(message.field("toolInvocations", list, NoneType))
    for attachment in message.field("experimental_attachments", list, NoneType):
        attachment.must_be(dict)
        tools += [attachment] if is_tool_part(attachment.value) else []
    for part in message.field("parts", list, NoneType):
        kind = part.must_be(dict).field("type", str).value
        if kind == "tool-invocation":
            tools.append(part.field("toolInvocation", dict))
        elif kind == "dynamic-tool" or kind.startswith("tool-") or is_tool_part(part.value):
            tools.append(part)
        elif kind == "text":
            part.field("text", str)
    for tool in tools:
        tool.must_be(dict).field("toolCallId", str)
        tool.field("state", str)
        tool.field("approval", dict, NoneType)
        if role != "assistant":
            tool.fail('is a tool call, which belongs in a message with the role "assistant"')


def message_sign(raw: Raw) -> str | None:
    if raw.get("toolInvocations"):
        return "`toolInvocations`"
    for key in ("parts", "content"):
        kinds = [text_at(block, "type") for block in raw[key]] if isinstance(raw.get(key), list) else []
        if found := next((kind for kind in kinds if kind.startswith("tool-")), None):
            return f'a part of type "{found[:40]}"'
        if key == "parts" and any(kinds) and "content" not in raw:
            return "`parts` that have a `type`"
    return None


def continues(previous: Message, message: Message) -> bool:
    return message.raw is not None and _is_approval(message.raw)


def joins_group(before: GroupEnding, message: Message) -> bool:
    return before == "items" and message.raw is not None and _is_approval(message.raw)


def tool_definition(name: str, description: str, schema: Raw) -> Raw:
    return {"type": "function", "name": name, "description": description, "inputSchema": schema}


CODEC = Codec(
    check=check,
    speaker=speaker,
    locate_parts=locate_parts,
    write=write,
    new_message=new_message,
    with_arguments=with_arguments,
    with_output=with_output,
    tool_definition=tool_definition,
    tidy_edited=tidy_edited,
    with_leading_text=with_leading_part,
    steps=steps,
    message_sign=message_sign,
    continues=continues,
    joins_group=joins_group,
    requires_reasoning=True,
)
