"""The Responses items that the caller answers, each with the item that answers it."""

from typing import Any, NamedTuple

from foldline_core.formats.blocks import read_result
from foldline_core.formats.media import read_media
from foldline_core.formats.values import arguments_object, arguments_text, text_at, to_json
from foldline_core.messages import Call, Raw, Result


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

WORDLESS = ("computer_call_output", "tool_search_output")
NOTE = "foldline_note"
"""Holds the text of a wordless answer, which has no field for any. The writer serves it as a user message."""
BLANK_SCREEN = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="
)
KEPT_ARGUMENT_CHARS = 200


def call_id(item: Raw) -> str:
    if item["type"] == "mcp_approval_response":
        return text_at(item, "approval_request_id")
    return text_at(item, "call_id" if "call_id" in item else "id")


def for_caller(item: Raw) -> bool:
    """False for a tool search that the server ran, and for an output that names no call."""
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
            return Result(
                answered, text_at(item, NOTE), media=(screen,) if screen and screen.url != BLANK_SCREEN else ()
            )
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
    """A built-in tool's fields are fixed, so new arguments of another shape go into the field that was long."""
    if type(new) is type(old):
        return new
    if len(to_json(old)) <= KEPT_ARGUMENT_CHARS:
        return old
    return arguments if isinstance(old, str) else [arguments] if isinstance(old, list) else {}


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
