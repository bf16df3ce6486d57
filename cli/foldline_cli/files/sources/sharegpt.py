"""ShareGPT, the shape of many data sets: `conversations` of `from` and `value`."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct, field

from foldline_cli.files.sources.source import Source, Transcript, dated
from foldline_core.messages.view import Raw
from foldline_core.messages.wire.json_values import arguments_object, arguments_text, text_at

_ROLES = {
    **dict.fromkeys(("human", "user"), "user"),
    **dict.fromkeys(("gpt", "chatgpt", "assistant", "model", "bard", "bing"), "assistant"),
    **dict.fromkeys(("observation", "function_response", "function", "tool"), "tool"),
    **dict.fromkeys(("function_call", "tool_call"), "call"),
    "system": "system",
}


class _Turn(Struct):
    speaker: str = field(name="from", default="")
    value: str | None = None
    role: str = ""
    content: str | None = None
    timestamp: str | float | None = None


class _Conversation(Struct):
    conversations: list[_Turn]
    id: str | int | None = None
    system: str | None = None


def _read(records: list[Any]) -> Iterator[Transcript]:
    if all("conversations" not in record for record in records if isinstance(record, dict)):
        records = [{"conversations": records}]
    for each in msgspec.convert(records, list[_Conversation]):
        yield Transcript(list(_converted(each.conversations)), each.system or None, "openai", str(each.id or ""))


def _converted(turns: list[_Turn]) -> Iterator[Raw]:
    call_id = "tool"
    for number, turn in enumerate(turns):
        speaker, text = (turn.speaker or turn.role).strip().lower(), turn.value or turn.content or ""
        # An unknown speaker is passed on as the role, which the API then refuses by name.
        raw: Raw = {"role": _ROLES.get(speaker, speaker), "content": text}
        if raw["role"] == "call":
            call, call_id = arguments_object(text), f"call_{number}"
            function = {"name": text_at(call, "name") or "tool", "arguments": arguments_text(call.get("arguments"))}
            raw = {"role": "assistant", "tool_calls": [{"id": call_id, "type": "function", "function": function}]}
        elif raw["role"] == "tool":
            raw["tool_call_id"] = call_id
        yield dated(raw, turn.timestamp)


def _recognizes(record: Raw) -> bool:
    is_conversation = isinstance(record.get("conversations"), list) and "messages" not in record
    return is_conversation or ({"from", "value"} <= record.keys() and "role" not in record)


SOURCE = Source("a ShareGPT file", _recognizes, _read)
