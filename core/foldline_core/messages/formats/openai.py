"""OpenAI Chat Completions messages, with the reasoning fields that compatible servers add."""

import re
from collections.abc import Sequence
from types import NoneType
from typing import Any

from foldline_core.messages.codec import Codec
from foldline_core.messages.view import Call, Media, Message, Raw, Reasoning, Result, Text
from foldline_core.messages.wire.blocks import LocatedPart, content_parts, or_empty_text, read_reasoning, read_result
from foldline_core.messages.wire.cache_marks import with_breakpoints
from foldline_core.messages.wire.checks import Node, check_content, require_content
from foldline_core.messages.wire.json_values import arguments_text, text_at, without
from foldline_core.messages.wire.media import PDF, detail, inline, media, portable_image, read_media
from foldline_core.messages.wire.writing import (
    OWN_FIELDS,
    Written,
    content_blocks,
    is_user_turn,
    join_calls,
    native,
    plain,
    tool_name,
)

# The deprecated `function_call` has no id: its result is matched by name.
LEGACY_ID = "function:{}"
ATTACHMENTS = "[Attached to the tool results above]"

_AUDIO_FORMATS = {"audio/wav": "wav", "audio/x-wav": "wav", "audio/mp3": "mp3", "audio/mpeg": "mp3"}
_NOT_IN_SPEAKER = re.compile(r"[\s<|\\/>]")
_NEVER_NULL = ("name", "tool_calls", "tool_call_id", "annotations")
_NULL_ONLY_FROM_ASSISTANT = ("refusal", "audio", "function_call")


def speaker(raw: Raw) -> tuple[str, str]:
    return raw["role"], text_at(raw, "name")


def locate_parts(raw: Raw) -> list[LocatedPart]:
    content = raw.get("content")
    if raw["role"] == "tool":
        return [LocatedPart(read_result(text_at(raw, "tool_call_id"), content), ())]
    if raw["role"] == "function":
        return [LocatedPart(read_result(LEGACY_ID.format(raw["name"]), content), ())]
    found = list(content_parts(content, ("content",)))
    if raw["role"] == "assistant":
        found = _reasoning_parts(raw) + found + _reply_parts(raw)
    return or_empty_text(found, content, ("content",))


def _reasoning_parts(raw: Raw) -> list[LocatedPart]:
    found = [
        LocatedPart(Reasoning(raw[key]), (key,)) for key in ("reasoning_content", "reasoning") if text_at(raw, key)
    ]
    for key in ("thinking_blocks", "reasoning_details"):
        for index, block in enumerate(raw[key] if isinstance(raw.get(key), list) else ()):
            if isinstance(block, dict) and (part := read_reasoning(block)):
                found.append(LocatedPart(part, (key, index)))
    return found


def _reply_parts(raw: Raw) -> list[LocatedPart]:
    found = [LocatedPart(Text(raw["refusal"]), ("refusal",))] if raw.get("refusal") else []
    if raw.get("audio"):
        found.append(LocatedPart(media("audio"), ("audio",)))
        if transcript := text_at(raw, "audio", "transcript"):
            found.append(LocatedPart(Text(transcript), ("audio", "transcript")))
    if calls := raw.get("tool_calls"):
        found += [LocatedPart(read_call(call), ("tool_calls", index)) for index, call in enumerate(calls)]
    elif legacy := raw.get("function_call"):
        call = Call(LEGACY_ID.format(legacy["name"]), legacy["name"], arguments_text(legacy.get("arguments")))
        found.append(LocatedPart(call, ("function_call",)))
    return found


def _call_keys(call: Raw) -> tuple[str, str]:
    return ("custom", "input") if call.get("type") == "custom" else ("function", "arguments")


def read_call(call: Raw) -> Call:
    body, key = _call_keys(call)
    return Call(text_at(call, "id"), call[body]["name"], arguments_text(call[body].get(key)))


def with_arguments(call: Raw, arguments: str) -> Raw:
    body, key = _call_keys(call)
    return call | {body: call[body] | {key: arguments}} if body in call else call | {key: arguments}


def with_output(result: Raw, text: str) -> Raw:
    return result | {"content": text}


def new_message(role: str, content: Any) -> Raw:
    return {"role": role, "content": content}


def tidy_edited(raw: Raw, changed: Sequence[Call]) -> Raw:
    emptied = [key for key in ("tool_calls", "thinking_blocks", "reasoning_details") if raw.get(key) == []]
    if changed and "tool_calls" in emptied:
        emptied.append("function_call")
    return without(raw, emptied)


def write(messages: Sequence[Message], cache_marks: Sequence[int]) -> Written:
    written = Written()
    attachments: list[Raw] = []
    legacy_name = ""

    def attach() -> None:
        # A tool message holds only text, and nothing may stand between the results of one assistant message.
        if attachments:
            label = {"type": "text", "text": written.add(ATTACHMENTS)}
            written.messages.append(new_message("user", [label, *attachments]))
            attachments.clear()

    ends = []
    for index, message in enumerate(join_calls(messages, "openai")):
        if index - 1 in cache_marks:
            ends.append(len(written.messages))
        raw = native(message, "openai")
        for result in message.results:
            written.messages.append(_result(result, raw, legacy_name, written))
            attachments += _attachments(result, raw)
        if all(isinstance(part, Result) for part in message.parts):
            continue
        attach()
        legacy_name = text_at(raw, "function_call", "name") if raw and not raw.get("tool_calls") else ""
        written.messages += [_repaired(raw, written)] if raw else _built(message, written)
    attach()
    if cache_marks:
        ends += [len(written.messages)] * (len(messages) - 1 in cache_marks)
        written.messages = with_breakpoints(written.messages, ends, "text")
    return written


def _result(result: Result, raw: Raw | None, legacy_name: str, written: Written) -> Raw:
    if raw and (raw["role"] == "function") == bool(legacy_name):
        return _repaired(with_output(raw, result.text) if result.media else raw, written)
    if legacy_name:
        return {"role": "function", "name": written.add(legacy_name), "content": result.text}
    return {"role": "tool", "tool_call_id": result.call_id, "content": result.text}


def _attachments(result: Result, raw: Raw | None) -> list[Raw]:
    if raw and result.media:
        return [block for block in raw["content"] if read_media(block)]
    return content_blocks(result.media, "text", _media_block)


def _repaired(posted: Raw, written: Written) -> Raw:
    """Return a posted message without the nulls and output-only fields that the API refuses in a request."""
    nulls = _NEVER_NULL if posted["role"] == "assistant" else _NEVER_NULL + _NULL_ONLY_FROM_ASSISTANT
    raw = without(posted, (*OWN_FIELDS, "parsed"), nulls=nulls)
    if raw.get("tool_calls"):
        raw["tool_calls"] = [_repaired_call(call) for call in raw["tool_calls"]]
    else:
        raw.pop("tool_calls", None)
    if legacy := raw.get("function_call"):
        raw["function_call"] = legacy | {"arguments": arguments_text(legacy.get("arguments"))}
    if raw.get("audio"):
        raw["audio"] = without(raw["audio"], ("data", "expires_at", "transcript"))
    if raw.get("name"):
        raw["name"] = _speaker_name(raw["name"], written)
    else:
        raw.pop("name", None)
    may_be_null = any(raw.get(key) for key in ("tool_calls", *_NULL_ONLY_FROM_ASSISTANT))
    if raw.get("content") == [] or (raw.get("content") is None and not may_be_null):
        raw["content"] = ""
    return raw


def _repaired_call(call: Raw) -> Raw:
    body, key = _call_keys(call)
    return call | {"type": body, body: without(call[body], ["parsed_arguments"]) | {key: read_call(call).arguments}}


def _speaker_name(name: str, written: Written) -> str:
    safe = _NOT_IN_SPEAKER.sub("_", name)
    return name if safe == name else written.add(safe)


def _built(message: Message, written: Written) -> list[Raw]:
    """Write a message that was posted in another format, or that Foldline made."""
    role = "user" if message.role == "tool" else message.role
    blocks = content_blocks(message.parts, "text", _media_block if role == "user" else None)
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": tool_name(call.name, written), "arguments": call.arguments},
        }
        for call in message.calls
    ]
    if not (blocks or calls or is_user_turn(message)):
        return []
    raw = new_message(role, plain(blocks) if blocks or not calls else None)
    if message.name:
        raw["name"] = _speaker_name(message.name, written)
    return [raw | {"tool_calls": calls} if calls else raw]


def _media_block(item: Media) -> Raw | None:
    if portable_image(item):
        return {"type": "image_url", "image_url": {"url": item.url, "detail": detail(item)}}
    mime_type, data = inline(item)
    if mime_type in _AUDIO_FORMATS:
        return {"type": "input_audio", "input_audio": {"data": data, "format": _AUDIO_FORMATS[mime_type]}}
    if mime_type == PDF:
        return {"type": "file", "file": {"filename": item.filename or "file.pdf", "file_data": item.url}}
    return None


def check(message: Node) -> None:
    role = message.choice("role", ("system", "developer", "user", "assistant", "tool", "function"))
    check_content(message, "content")
    message.field("name", *((str,) if role == "function" else (str, NoneType)))
    if role == "tool":
        message.field("tool_call_id", str)
    if role != "assistant":
        require_content(message)
        for key in ("tool_calls", "function_call", "audio", "refusal"):
            if message.value.get(key):
                message.fail(f"has `{key}`, which only an assistant message may have")
        return
    message.field("refusal", str, NoneType)
    message.field("audio", dict, NoneType)
    check_calls(message)
    if (legacy := message.field("function_call", dict, NoneType)).value:
        legacy.field("name", str)


def check_calls(holder: Node) -> None:
    for call in holder.field("tool_calls", list, NoneType):
        call.must_be(dict).field("id", str, NoneType)
        call.field("custom" if call.value.get("type") == "custom" else "function", dict).field("name", str)


def message_sign(raw: Raw) -> str | None:
    if raw.get("role") in ("tool", "function"):
        return f'the role "{raw["role"]}"'
    return next((f"`{key}`" for key in ("tool_calls", "function_call") if raw.get(key)), None)


def tool_definition(name: str, description: str, schema: Raw) -> Raw:
    return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}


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
    cache_policy="cache_breakpoints",
    message_sign=message_sign,
    owns_block=lambda block: text_at(block, "type") in ("image_url", "file") and "mediaType" not in block,
)
