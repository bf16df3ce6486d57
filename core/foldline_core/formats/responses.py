"""OpenAI Responses input items. One reply is several items: reasoning, messages and calls."""

from collections.abc import Sequence
from typing import Any

from foldline_core.formats import responses_tools as tools
from foldline_core.formats.blocks import Slot, content_slots, or_silence, read_block
from foldline_core.formats.chat import saying
from foldline_core.formats.crossing import OWN_FIELDS, Written, content_blocks, native, plain, tool_name, with_speaker
from foldline_core.formats.media import PDF, detail, inline, on_web, portable_image
from foldline_core.formats.responses_tools import with_arguments, with_output
from foldline_core.formats.values import arguments_text, text_at, without
from foldline_core.messages import Call, Media, Message, Raw, Result, Text

__all__ = ["saying", "settle", "slots", "speaker", "with_arguments", "with_output", "write"]

# The SDK's output types give these as null where its request types want them left out.
_NEVER_NULL = frozenset({"status", "id", "type", "namespace", "async", "content", "logprobs"})
_ONLY_IN_OUTPUT = ("parsed", "parsed_arguments", "created_by")


def item_type(raw: Raw) -> str:
    return text_at(raw, "type") or ("message" if "role" in raw else "item_reference")


def speaker(raw: Raw) -> tuple[str, str]:
    return text_at(raw, "role") if item_type(raw) in ("message", "additional_tools") else "assistant", ""


def slots(raw: Raw) -> list[Slot]:
    kind = item_type(raw)
    if kind == "message":
        content = raw.get("content")
        return or_silence(list(content_slots(content, ("content",))), content, ("content",))
    if kind in tools.TOOLS and tools.for_caller(raw):
        return [Slot(tools.read_call(raw), ())]
    if kind in tools.ANSWERS and tools.for_caller(raw):
        return [Slot(tools.read_answer(raw), ())]
    return [Slot(part, ()) for part in read_block(without(raw, OWN_FIELDS))]


def settle(raw: Raw, changed: Sequence[Call]) -> Raw:
    return raw


def write(messages: Sequence[Message], cache_marks: Sequence[int]) -> Written:
    written = Written()
    answer_types: dict[str, str] = {}
    reasoning: list[Raw] = []
    notes: list[Raw] = []
    lost_reasoning = False
    for message in messages:
        raw = native(message, "responses")
        for result in message.results:
            item = _answer(result, raw, answer_types.pop(result.call_id, "function_call_output"), written)
            if tools.NOTE in item:
                notes.append(saying("user", written.add("[Tool result] ") + text_at(item, tools.NOTE)))
            written.messages.append(without(item, [tools.NOTE]))
        if message.role != "tool":
            written.messages += notes
            notes = []
        if raw is None or message.role != "assistant":
            # The API refuses a reasoning item that is not followed by the item that it led to.
            reasoning, lost_reasoning = [], False
        if raw is None:
            written.messages += _built(message, written)
        elif not message.parts:
            lost_reasoning = message.role == "assistant"
        elif item_type(raw) == "reasoning":
            reasoning.append(_repaired(raw))
            lost_reasoning = False
        elif not message.results:
            item = _detached(raw, message) if lost_reasoning else _repaired(raw)
            written.messages += [*reasoning, item]
            reasoning = []
            answer_types |= {call.id: tools.TOOLS[raw["type"]].answer for call in message.calls}
    written.messages += notes
    return written


def _answer(result: Result, raw: Raw | None, answer_type: str, written: Written) -> Raw:
    if raw and raw["type"] == answer_type:
        return _repaired(raw)
    if result.media and answer_type in ("function_call_output", "custom_tool_call_output"):
        output = content_blocks((Text(result.text), *result.media), "input_text", _media_block)
        return tools.answer(answer_type, result) | {"output": output}
    text = _one_text(content_blocks((Text(result.text), *result.media), "input_text", None))
    return tools.answer(answer_type, Result(result.call_id, text, result.is_error))


def _repaired(posted: Raw) -> Raw:
    kind = item_type(posted)
    raw = without(posted, OWN_FIELDS + _ONLY_IN_OUTPUT, nulls=() if kind == "function_call_output" else _NEVER_NULL)
    if kind == "message":
        content = raw.get("content", "")
        raw["content"] = [_repaired_block(block) for block in content] if isinstance(content, list) else content
    elif kind == "function_call":
        raw["arguments"] = arguments_text(raw.get("arguments"))
    elif kind == "reasoning":
        raw["summary"] = raw.get("summary") or []
    elif kind in ("function_call_output", "custom_tool_call_output") and raw.get("output") is None:
        raw["output"] = ""
    elif kind not in tools.ANSWERS:
        raw = _without_nulls(raw)
    return raw


def _repaired_block(block: Raw) -> Raw:
    return without(block, _ONLY_IN_OUTPUT, nulls=_NEVER_NULL)


def _without_nulls(value: Any) -> Any:
    return value


def _detached(raw: Raw, message: Message) -> Raw:
    """The API refuses an item that carries its id once the reasoning before it is gone."""
    if item_type(raw) == "message":
        item = saying("assistant", _one_text(content_blocks(message.parts, "input_text", None)))
        return item | {"phase": raw["phase"]} if raw.get("phase") else item
    return without(_repaired(raw), ["id"] if raw.get("type") in ("function_call", "custom_tool_call") else [])


def _built(message: Message, written: Written) -> list[Raw]:
    role = "user" if message.role == "tool" else message.role
    blocks = content_blocks(with_speaker(message, written), "input_text", _media_block if role == "user" else None)
    # An assistant's blocks need the id of a stored item, so its text goes as one string.
    items = [saying(role, _one_text(blocks) if role == "assistant" else plain(blocks))] if blocks else []
    return items + [
        {
            "type": "function_call",
            "call_id": call.id,
            "name": tool_name(call.name, written),
            "arguments": call.arguments,
        }
        for call in message.calls
    ]


def _one_text(blocks: list[Raw]) -> str:
    return "\n".join(block["text"] for block in blocks)


def _media_block(item: Media) -> Raw | None:
    if portable_image(item):
        return {"type": "input_image", "image_url": item.url, "detail": detail(item)}
    if inline(item)[0] == PDF:
        return {"type": "input_file", "filename": item.filename or "file.pdf", "file_data": item.url}
    if item.kind == "file" and on_web(item):
        return {"type": "input_file", "file_url": item.url}
    return None
