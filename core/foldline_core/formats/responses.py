"""OpenAI Responses input items. One reply is several items: reasoning, messages and calls."""

from collections.abc import Sequence
from typing import Any

from foldline_core.formats import responses_tools as tools
from foldline_core.formats.blocks import Slot, content_slots, or_silence, read_block
from foldline_core.formats.chat import saying
from foldline_core.formats.crossing import (
    OWN_FIELDS,
    Written,
    content_blocks,
    is_user_turn,
    native,
    plain,
    tool_name,
    with_speaker,
)
from foldline_core.formats.media import PDF, detail, inline, on_web, portable_image
from foldline_core.formats.responses_tools import with_arguments, with_output
from foldline_core.formats.values import arguments_text, text_at, without
from foldline_core.messages import Call, Media, Message, Raw, Result, Text

__all__ = ["saying", "settle", "slots", "speaker", "with_arguments", "with_output", "write"]

# By type, the fields that the SDK's output types give as null where its request types want them left out.
_NEVER_NULL = {
    "message": ("id", "type", "status"),
    "output_text": ("logprobs",),
    "input_file": ("detail", "file_data", "file_url", "filename"),
    "reasoning": ("content", "status"),
    "function_call": ("id", "async", "namespace", "status"),
    "custom_tool_call": ("id", "async", "namespace"),
    "custom_tool_call_output": ("id",),
    "computer_call": ("action", "actions"),
    "computer_screenshot": ("file_id", "image_url"),
    "search": ("query", "queries", "sources"),
    "text_result": ("snippet", "title", "url"),
    "image_result": ("image_height", "image_width", "thumbnail_height", "thumbnail_width"),
    "image_generation_call": ("error", "svg_usage"),
    "mcp_call": ("status",),
    "function": ("async", "defer_loading"),
    "": ("file_id", "filename", "score", "text", "ttl"),
}
# The fields that hold more of the API's own objects, and not the caller's data.
_NESTED = ("content", "output", "action", "results", "tools", "prompt_cache_breakpoint")
_ONLY_IN_OUTPUT = ("parsed", "parsed_arguments", "created_by")
_FREE_OUTPUTS = ("function_call_output", "custom_tool_call_output")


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
            if item["type"] in tools.WORDLESS and text_at(item, tools.NOTE):
                notes.append(saying("user", written.add("[Tool result] ") + item[tools.NOTE]))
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
            reasoning, lost_reasoning = [], message.role == "assistant"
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
    if result.media and answer_type in _FREE_OUTPUTS:
        output = content_blocks((Text(result.text), *result.media), "input_text", _media_block)
        return tools.answer(answer_type, result) | {"output": output}
    text = _one_text(content_blocks((Text(result.text), *result.media), "input_text", None))
    return tools.answer(answer_type, Result(result.call_id, text, result.is_error))


def _repaired(posted: Raw) -> Raw:
    kind = item_type(posted)
    raw = without(_as_input(posted, kind), OWN_FIELDS)
    if kind == "function_call":
        raw["arguments"] = arguments_text(raw.get("arguments"))
    elif kind == "reasoning":
        raw["summary"] = raw.get("summary") or []
    elif kind == "message" and raw["content"] is None:
        raw["content"] = ""
    elif kind == "message" and raw["role"] == "assistant" and _only_input_text(raw["content"]):
        raw["content"] = _one_text(raw["content"])
    elif kind in _FREE_OUTPUTS and raw.get("output") is None:
        raw["output"] = ""
    return raw


def _only_input_text(content: str | list[Raw]) -> bool:
    """The request type allows such blocks from the assistant, but the API does not."""
    return isinstance(content, list) and all(block["type"] == "input_text" for block in content)


def _as_input(value: Any, kind: str = "") -> Any:
    if isinstance(value, list):
        return [_as_input(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "async_" in value:
        # `model_dump()` gives the Python name unless it is asked for aliases.
        value = {"async" if key == "async_" else key: item for key, item in value.items()}
    kept = without(value, _ONLY_IN_OUTPUT, nulls=_NEVER_NULL.get(kind or text_at(value, "type"), ()))
    return kept | {key: _as_input(kept[key]) for key in _NESTED if key in kept}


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
    items = (
        [saying(role, _one_text(blocks) if role == "assistant" else plain(blocks))]
        if blocks or is_user_turn(message)
        else []
    )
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
