"""The AI SDK's UI messages, of version 4 and later: their parts, and the model messages that they stand for.

A UI message holds all the steps of a reply, and each tool part holds both a call and its result.
"""

from collections.abc import Iterator
from typing import Any

from foldline_core.messages.view import Raw
from foldline_core.messages.wire.blocks import Path
from foldline_core.messages.wire.json_values import text_at, to_json, without

DENIED = "[The user denied this call]"
STEP_START: Raw = {"type": "step-start"}

_OLD_TOOL = "tool-invocation"
_KEYS = ("parts", "toolInvocations", "experimental_attachments")


def is_ui_message(raw: Raw) -> bool:
    return any(raw.get(key) is not None for key in _KEYS)


def ui_parts(raw: Raw) -> Iterator[tuple[Any, Path]]:
    """Yield each part with its path. A tool part has a `toolCallId`, and a text of version 4 is a plain string."""
    parts = raw.get("parts") or []
    for index, part in enumerate(parts):
        if part["type"] == _OLD_TOOL:
            yield part["toolInvocation"], ("parts", index, "toolInvocation")
        else:
            yield part, ("parts", index)
    # Version 4 repeats its parts in these older fields, which count only where the parts lack them.
    kinds = {part["type"] for part in parts}
    if "text" not in kinds and text_at(raw, "content"):
        yield raw["content"], ("content",)
    for key in _KEYS[2 if _OLD_TOOL in kinds else 1 :]:
        yield from ((part, (key, index)) for index, part in enumerate(raw.get(key) or ()))


def is_tool_part(part: Any) -> bool:
    return isinstance(part, dict) and "toolCallId" in part


def model_parts(part: Any) -> list[Raw]:
    """Return the parts of model messages that a UI part stands for. Sources and data are not for the model."""
    if isinstance(part, str):
        return [{"type": "text", "text": part}]
    if is_tool_part(part):
        return _tool_parts(part)
    kind, options = part.get("type"), _options(part.get("providerMetadata"))
    if kind in ("text", "reasoning"):
        return [{"type": kind, "text": text_at(part, "text") or text_at(part, "reasoning"), **options}]
    if kind in ("file", None) and (data := text_at(part, "url") or text_at(part, "data")):
        media_type = next(filter(None, (text_at(part, key) for key in ("mediaType", "mimeType", "contentType"))), "")
        name = text_at(part, "filename") or text_at(part, "name")
        return [
            {"type": "file", "mediaType": media_type, "data": data, **({"filename": name} if name else {}), **options}
        ]
    return []


def _options(metadata: object) -> Raw:
    return {"providerOptions": metadata} if metadata else {}


def _tool_parts(part: Raw) -> list[Raw]:
    if part.get("state") in ("input-streaming", "partial-call"):
        return []
    call_id, by_provider = part["toolCallId"], {"providerExecuted": True} if part.get("providerExecuted") else {}
    name = text_at(part, "toolName") or text_at(part, "type").removeprefix("tool-")
    common = {"toolCallId": call_id, "toolName": name, **_options(part.get("callProviderMetadata"))}
    given: Any = next((part[key] for key in ("input", "args", "rawInput") if part.get(key) is not None), {})
    found = [{"type": "tool-call", **common, "input": given, **by_provider}]
    if approval_id := text_at(part, "approval", "id"):
        approval = without(part["approval"], ["id"])
        asked, answer = without(approval, ("approved", "reason")), without(approval, ("signature", "inputSchemaInput"))
        found.append({"type": "tool-approval-request", "approvalId": approval_id, "toolCallId": call_id, **asked})
        if approval.get("approved") is not None:
            found.append({"type": "tool-approval-response", "approvalId": approval_id, **answer, **by_provider})
    if output := _output(part):
        found.append({"type": "tool-result", **common, "output": output, **by_provider})
    return found


def _output(part: Raw) -> Raw | None:
    match part.get("state"):
        case "output-available" | "result":
            value = part.get("output", part.get("result"))
            return {"type": "text" if isinstance(value, str) else "json", "value": value}
        case "output-error":
            return {"type": "error-text", "value": text_at(part, "errorText")}
        case "output-denied":
            return {"type": "error-text", "value": text_at(part, "approval", "reason") or DENIED}
    return None


def with_ui_output(part: Raw, text: str) -> Raw:
    match part.get("state"):
        case "output-error":
            return part | {"errorText": text}
        case "output-denied":
            return part | {"approval": {**(part.get("approval") or {}), "reason": text}}
    return part | {"result" if part.get("state") == "result" else "output": text}


def model_messages(raw: Raw) -> list[Raw]:
    """Convert a UI message to model messages: for each step of a reply, what the model wrote and then the results."""
    role = raw["role"]
    if role != "assistant":
        content = [converted for part, _ in ui_parts(raw) for converted in model_parts(part)]
        text = "".join(text_at(part, "text") for part in content)
        return [{"role": role, "content": text if role == "system" else content}]
    messages: list[Raw] = []
    for step in _steps(raw):
        answers = [part for part in step if _is_answer(part)]
        written = [part for part in step if not _is_answer(part)]
        messages += [{"role": role, "content": parts} for role, parts in ((role, written), ("tool", answers)) if parts]
    return messages


def _is_answer(part: Raw) -> bool:
    is_own_result = part["type"] == "tool-result" and not part.get("providerExecuted")
    return is_own_result or part["type"] == "tool-approval-response"


def _steps(raw: Raw) -> list[list[Raw]]:
    """Split a reply at its `step-start` parts. Without those, words that follow a result start a new step."""
    steps: list[list[Raw]] = [[]]
    is_marked, number = STEP_START in (raw.get("parts") or ()), None
    for part, _ in ui_parts(raw):
        converted = model_parts(part)
        if is_marked:
            starts = part == STEP_START
        elif is_tool_part(part):
            starts, number = number is not None and to_json(part.get("step")) != number, to_json(part.get("step"))
        else:
            starts = bool(converted) and any(map(_is_answer, steps[-1]))
            number = None if starts else number
        if starts:
            steps.append([])
        steps[-1] += converted
    return steps
