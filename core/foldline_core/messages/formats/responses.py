"""OpenAI Responses input items. One reply is several items: reasoning, messages and calls."""

from collections.abc import Sequence
from types import NoneType
from typing import Any, NamedTuple

from foldline_core.messages.codec import Codec, Mismatch
from foldline_core.messages.formats.openai import new_message
from foldline_core.messages.view import Call, GroupEnding, Media, Message, Raw, Result, Text
from foldline_core.messages.wire.blocks import LocatedPart, content_parts, or_empty_text, read_block, read_result
from foldline_core.messages.wire.cache_marks import with_breakpoints
from foldline_core.messages.wire.checks import Node, check_content, require_content
from foldline_core.messages.wire.json_values import arguments_object, arguments_text, text_at, to_json, without
from foldline_core.messages.wire.media import PDF, detail, inline, on_web, portable_image, read_media
from foldline_core.messages.wire.writing import (
    ERASED_FIELD,
    OWN_FIELDS,
    Written,
    content_blocks,
    is_user_turn,
    native,
    plain,
    tool_name,
    with_speaker,
)

# For each type, the fields that the SDK's responses give as null but that a request must leave out.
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


class Tool(NamedTuple):
    arguments: str
    """The call's field that holds its arguments."""
    answer: str
    """The type of the item that answers it."""


TOOLS = {
    "function_call": Tool("arguments", "function_call_output"),
    "custom_tool_call": Tool("input", "custom_tool_call_output"),
    "computer_call": Tool("action", "computer_call_output"),
    "shell_call": Tool("action", "shell_call_output"),
    "local_shell_call": Tool("action", "local_shell_call_output"),
    "apply_patch_call": Tool("operation", "apply_patch_call_output"),
    "tool_search_call": Tool("arguments", "tool_search_output"),
    "mcp_approval_request": Tool("arguments", "mcp_approval_response"),
}
ANSWERS = {tool.answer for tool in TOOLS.values()}

STATE_TYPES = ("compaction", "agent_message", "additional_tools", "tool_search_output")
"""The items that are encrypted, or that load tools. No summary can stand in for them."""
TEXTLESS_ANSWERS = ("computer_call_output", "tool_search_output")
NOTE = "foldline_note"
"""A private field for the text of an answer whose type has no text. The writer serves it as a user message."""
BLANK_SCREEN = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="
)
KEPT_ARGUMENT_CHARS = 200


def item_type(raw: Raw) -> str:
    return text_at(raw, "type") or ("message" if "role" in raw else "item_reference")


def speaker(raw: Raw) -> tuple[str, str]:
    if item_type(raw) == "agent_message":
        return "user", ""  # It is another agent's request, such as a sub-agent's task.
    has_role = item_type(raw) in ("message", "additional_tools")
    return (text_at(raw, "role") if has_role else "assistant"), ""


def locate_parts(raw: Raw) -> list[LocatedPart]:
    kind = item_type(raw)
    if kind == "message":
        content = raw.get("content")
        return or_empty_text(list(content_parts(content, ("content",))), content, ("content",))
    if kind in TOOLS and for_caller(raw):
        return [LocatedPart(read_call(raw), ())]
    if kind in ANSWERS and for_caller(raw):
        return [LocatedPart(read_answer(raw), ())]
    return [LocatedPart(part, ()) for part in read_block(without(raw, OWN_FIELDS))]


def write(messages: Sequence[Message], cache_marks: Sequence[int]) -> Written:
    written = Written()
    answer_types: dict[str, str] = {}
    reasoning: list[Raw] = []
    notes: list[Raw] = []
    lost_reasoning = False
    ends = []
    for index, message in enumerate(messages):
        if index - 1 in cache_marks:
            ends.append(len(written.messages))
        raw = native(message, "responses")
        for result in message.results:
            item = _answer(result, raw, answer_types.pop(result.call_id, "function_call_output"), written)
            if item["type"] in TEXTLESS_ANSWERS and text_at(item, NOTE):
                notes.append(new_message("user", written.add("[Tool result] ") + item[NOTE]))
            written.messages.append(without(item, [NOTE]))
        if message.role != "tool":
            written.messages += notes
            notes = []
        if raw is None or message.role != "assistant":
            # The API refuses a reasoning item that is not followed by the item that it led to.
            reasoning, lost_reasoning = [], False
        elif raw.get(ERASED_FIELD):
            # The placeholder has no id, and may stand for the reasoning that the next items depend on.
            reasoning, lost_reasoning = [], True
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
            answer_types |= {call.id: TOOLS[raw["type"]].answer for call in message.calls}
    written.messages += notes
    if cache_marks:
        ends += [len(written.messages)] * (len(messages) - 1 in cache_marks)
        written.messages = with_breakpoints(written.messages, ends, "input_text")
    return written


def _answer(result: Result, raw: Raw | None, answer_type: str, written: Written) -> Raw:
    if raw and raw["type"] == answer_type:
        return _repaired(raw)
    if result.media and answer_type in _FREE_OUTPUTS:
        output = content_blocks((Text(result.text), *result.media), "input_text", _media_block)
        return answer(answer_type, result) | {"output": output}
    text = _one_text(content_blocks((Text(result.text), *result.media), "input_text", None))
    return answer(answer_type, Result(result.call_id, text, result.is_error))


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
    """Return whether all blocks are `input_text`, which the SDK's types allow in a reply but the API refuses."""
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
    """Return the item without its id. The API refuses an id whose reasoning item is missing."""
    if item_type(raw) == "message":
        item = new_message("assistant", _one_text(content_blocks(message.parts, "input_text", None)))
        return item | {"phase": raw["phase"]} if raw.get("phase") else item
    return without(_repaired(raw), ["id"] if raw.get("type") in ("function_call", "custom_tool_call") else [])


def _built(message: Message, written: Written) -> list[Raw]:
    role = "user" if message.role == "tool" else message.role
    blocks = content_blocks(with_speaker(message, written), "input_text", _media_block if role == "user" else None)
    # An assistant's blocks need the id of a stored item, so its text goes as one string.
    content = _one_text(blocks) if role == "assistant" else plain(blocks)
    items = [new_message(role, content)] if blocks or is_user_turn(message) else []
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


def call_id(item: Raw) -> str:
    if item["type"] == "mcp_approval_response":
        return text_at(item, "approval_request_id")
    return text_at(item, "call_id" if "call_id" in item else "id")


def for_caller(item: Raw) -> bool:
    """Return whether this call or answer is the caller's, and not a server-side search or an output with no call id."""
    if item["type"].startswith("tool_search"):
        return item.get("execution") == "client"
    return item.get("call_id", "") is not None and any(key in item for key in ("call_id", "approval_request_id", "id"))


def _arguments_key(item: Raw) -> str:
    return "actions" if item.get("actions") else TOOLS[item["type"]].arguments


def read_call(item: Raw) -> Call:
    name = text_at(item, "name") or item["type"].removesuffix("_call")
    return Call(call_id(item), name, arguments_text(item.get(_arguments_key(item))))


def read_answer(item: Raw) -> Result:
    output, answered = item.get("output"), call_id(item)
    match item["type"]:
        case "computer_call_output":
            screen = read_media(output) if isinstance(output, dict) else None
            screens = (screen,) if screen and screen.url != BLANK_SCREEN else ()
            return Result(answered, text_at(item, NOTE), media=screens)
        case "tool_search_output":
            return Result(answered, text_at(item, NOTE) or to_json(item.get("tools")))
        case "mcp_approval_response":
            return Result(answered, text_at(item, "reason") or ("approved" if item.get("approve") else "denied"))
        case "shell_call_output" if isinstance(output, list):
            streams = (text_at(run, stream) for run in output for stream in ("stdout", "stderr"))
            failed = any(run.get("outcome") != {"type": "exit", "exit_code": 0} for run in output)
            return Result(answered, "\n".join(filter(None, streams)), failed)
    return read_result(answered, output, is_error=item.get("status") == "failed")


def with_arguments(item: Raw, arguments: str) -> Raw:
    key = _arguments_key(item)
    old = item.get(key)
    if isinstance(old, list):
        return item | {key: [{"type": "type", "text": arguments}]}
    if not isinstance(old, dict):
        return item | {key: arguments}
    new = arguments_object(arguments)
    if item["type"] == "tool_search_call":
        return item | {key: new}
    return item | {key: {name: _same_shape(value, new.get(name), arguments) for name, value in old.items()}}


def _same_shape(old: Any, new: Any, arguments: str) -> Any:
    """Return a value of the same type as `old`, since a built-in tool's fields have fixed types.

    If shortening changed the shape, short fields stay as they were, and long ones get the shortened text.
    """
    if type(new) is type(old):
        return new
    if len(to_json(old)) <= KEPT_ARGUMENT_CHARS:
        return old
    if isinstance(old, str):
        return arguments
    return [arguments] if isinstance(old, list) else {}


def with_output(item: Raw, text: str) -> Raw:
    match item["type"]:
        case "computer_call_output":
            return item | {"output": {"type": "computer_screenshot", "image_url": BLANK_SCREEN}, NOTE: text}
        case "tool_search_output":
            return item | {"tools": [], NOTE: text}
        case "mcp_approval_response":
            return item | {"reason": text}
        case "shell_call_output":
            runs = item.get("output")
            outcome = runs[-1].get("outcome") if runs and isinstance(runs, list) else None
            return item | {"output": [{"stdout": text, "stderr": "", "outcome": outcome or {"type": "timeout"}}]}
    return item | {"output": text}


def answer(answer_type: str, result: Result) -> Raw:
    """An item of the given type that holds the result's text."""
    item: Raw = {"type": answer_type, "call_id": result.call_id}
    match answer_type:
        case "mcp_approval_response":
            item = {"type": answer_type, "approval_request_id": result.call_id, "approve": False}
        case "local_shell_call_output":
            item["id"] = result.call_id
        case "apply_patch_call_output":
            item["status"] = "failed" if result.is_error else "completed"
        case "tool_search_output":
            item["execution"] = "client"
    return with_output(item, result.text)


def check(item: Node) -> None:
    item.field("type", str, NoneType)
    kind = item_type(item.value)
    if kind == "message":
        item.choice("role", ("system", "developer", "user", "assistant"))
        require_content(item)
        check_content(item, "content")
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
    elif kind in ANSWERS:
        check_content(item, "output")


def message_sign(raw: Raw) -> str | None:
    kind = text_at(raw, "type")
    is_item = kind == "additional_tools" or (kind not in ("", "message") and "role" not in raw)
    return "a type and no role" if is_item and "data" not in raw else None


def mismatch(raw: Raw) -> Mismatch | None:
    content = raw.get("content")
    if "role" in raw and isinstance(content, list) and any(text_at(block, "type") == "text" for block in content):
        return Mismatch("openai", 'a block of type "text"')
    return None


def continues(previous: Message, message: Message) -> bool:
    return not (_is_typed_by_hand(previous) and _is_typed_by_hand(message))


def _is_typed_by_hand(message: Message) -> bool:
    """Whether it is plain text with no item id, which no earlier item depends on."""
    return bool(message.text) and not (message.raw or {}).get("id")


def joins_group(before: GroupEnding, message: Message) -> bool:
    if message.results or message.role == "tool":
        return before == "text"
    if message.role != "assistant":
        return False
    is_only_text = all(isinstance(part, Text) for part in message.parts)
    return before == "items" or (before == "text" and not is_only_text)


def tool_definition(name: str, description: str, schema: Raw) -> Raw:
    # This API is strict unless it is told otherwise, and would then require every argument.
    return {"type": "function", "name": name, "description": description, "parameters": schema, "strict": False}


CODEC = Codec(
    check=check,
    speaker=speaker,
    locate_parts=locate_parts,
    write=write,
    new_message=new_message,
    with_arguments=with_arguments,
    with_output=with_output,
    tool_definition=tool_definition,
    cache_policy="cache_breakpoints",
    holds_state=lambda raw: item_type(raw) in STATE_TYPES,
    message_sign=message_sign,
    owns_block=lambda block: text_at(block, "type") in ("input_text", "output_text", "input_image", "input_file"),
    mismatch=mismatch,
    continues=continues,
    joins_group=joins_group,
    text_block_type="input_text",
    requires_reasoning=True,
)
