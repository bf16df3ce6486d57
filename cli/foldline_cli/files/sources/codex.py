"""Codex's session log, which it calls a rollout: the items of the Responses API, between events of its own."""

from dataclasses import replace
from typing import Any

import msgspec
from msgspec import Struct

from foldline_cli.files.sources.source import Source, Transcript, dated
from foldline_core.messages.view import Raw
from foldline_core.messages.wire.json_values import text_at

_NEVER_SENT = ("ghost_snapshot", "other")


class _Record(Struct):
    type: str
    payload: Raw = {}
    timestamp: str | None = None


def _read(records: list[Any]) -> list[Transcript]:
    found = [Transcript([], format="responses")]
    for record in msgspec.convert(records, list[_Record]):
        payload, current = record.payload, found[-1]
        if record.type == "session_meta" and (current.messages or not current.id):
            found.append(
                replace(
                    current,
                    messages=[],
                    system=text_at(payload, "base_instructions", "text") or text_at(payload, "instructions") or None,
                    id=text_at(payload, "id"),
                    parent=text_at(payload, "source", "subagent", "thread_spawn", "parent_thread_id"),
                )
            )
        elif record.type == "response_item" and payload.get("type") not in _NEVER_SENT:
            current.messages.append(dated(payload, record.timestamp))
        elif payload.get("type") == "thread_rolled_back" and isinstance(count := payload.get("num_turns"), int):
            requests = [index for index, item in enumerate(current.messages) if item.get("role") == "user"]
            if requests and count > 0:
                del current.messages[requests[-count:][0] :]
    return [transcript for transcript in found if transcript.messages]


SOURCE = Source(
    "a Codex session log",
    lambda record: "payload" in record and record.get("type") in ("session_meta", "response_item"),
    _read,
)
