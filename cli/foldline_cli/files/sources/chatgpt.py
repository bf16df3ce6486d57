"""ChatGPT's `conversations.json`. Each conversation is a tree, of which the path that the user last saw is read."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from foldline_cli.files.sources.source import Source, Transcript, dated, lineage
from foldline_core.messages.view import Raw
from foldline_core.messages.wire.json_values import arguments_object, text_at, to_json

_INSTRUCTIONS = ("user_profile", "user_instructions")
_THINKING = ("thoughts", "reasoning_recap")


class _Author(Struct):
    role: str
    name: str | None = None


class _Message(Struct):
    author: _Author
    content: Raw = {}
    recipient: str | None = None
    create_time: float | None = None


class _Node(Struct):
    message: _Message | None = None
    parent: str | None = None


class _Conversation(Struct):
    mapping: dict[str, _Node]
    current_node: str | None = None
    id: str | None = None
    conversation_id: str | None = None


def _read(records: list[Any]) -> Iterator[Transcript]:
    for conversation in msgspec.convert(records, list[_Conversation]):
        nodes = conversation.mapping
        last = conversation.current_node if conversation.current_node in nodes else next(reversed(nodes), None)
        path = [nodes[id].message for id in lineage(last, {id: node.parent for id, node in nodes.items()})]
        messages = list(_converted([message for message in reversed(path) if message]))
        yield Transcript(messages, format="openai", id=conversation.conversation_id or conversation.id or "")


def _converted(path: list[_Message]) -> Iterator[Raw]:
    call_id = ""
    for number, message in enumerate(path):
        role, text = message.author.role, _text(message.content)
        if not text.strip() or message.content.get("content_type") in _THINKING:
            continue
        raw: Raw = {"role": "system" if any(map(message.content.get, _INSTRUCTIONS)) else role, "content": text}
        if role == "assistant" and message.recipient not in (None, "all"):
            call_id = f"call_{number}"
            function = {"name": message.recipient, "arguments": to_json(arguments_object(text))}
            raw |= {"content": None, "tool_calls": [{"id": call_id, "type": "function", "function": function}]}
        elif role == "tool":
            raw["tool_call_id"] = call_id or message.author.name or "tool"
        yield dated(raw, message.create_time)


def _text(content: Raw) -> str:
    parts = content.get("parts")
    # The export keeps a picture or a recording in a file of its own.
    pieces = [
        part if isinstance(part, str) else text_at(part, "text") or "[attachment not imported]"
        for part in (parts if isinstance(parts, list) else ())
    ]
    return "\n".join(filter(None, [*pieces, *(text_at(content, key) for key in ("text", "result", *_INSTRUCTIONS))]))


SOURCE = Source("a ChatGPT export", lambda record: "mapping" in record and "messages" not in record, _read)
