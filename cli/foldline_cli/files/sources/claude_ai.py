"""Claude's `conversations.json`. One message there holds all the steps of a reply, with the tools' results."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from foldline_cli.files.sources.source import Source, Transcript, dated, lineage
from foldline_core.messages.view import Raw
from foldline_core.messages.wire.json_values import text_at, to_json


class _Block(Struct):
    type: str
    text: str | None = None
    name: str | None = None
    input: Raw | None = None
    content: list[Raw] | str | None = None
    is_error: bool | None = None


class _File(Struct):
    file_name: str | None = None
    extracted_content: str | None = None


class _Message(Struct):
    sender: str
    uuid: str = ""
    parent_message_uuid: str | None = None
    text: str | None = None
    content: list[_Block] | None = None
    attachments: list[_File] | None = None
    files: list[_File] | None = None
    created_at: str | None = None


class _Conversation(Struct):
    chat_messages: list[_Message]
    uuid: str = ""


def _read(records: list[Any]) -> Iterator[Transcript]:
    for conversation in msgspec.convert(records, list[_Conversation]):
        path = conversation.chat_messages
        if path and path[-1].parent_message_uuid:
            # Edits and retries are in the list too. The last message is on the path that the user went on with.
            kept = set(lineage(path[-1].uuid, {message.uuid: message.parent_message_uuid for message in path}))
            path = [message for message in path if message.uuid in kept]
        messages = [dated(raw, each.created_at) for number, each in enumerate(path) for raw in _steps(each, number)]
        yield Transcript(messages, format="anthropic", id=conversation.uuid)


def _steps(message: _Message, number: int) -> list[Raw]:
    speaker = "user" if message.sender.lower() in ("human", "user") else "assistant"
    steps: list[Raw] = []
    waiting: list[str] = []

    def add(role: str, block: Raw) -> None:
        if not steps or steps[-1]["role"] != role:
            steps.append({"role": role, "content": []})
        steps[-1]["content"].append(block)

    for file in (*(message.attachments or ()), *(message.files or ())):
        text = file.extracted_content or "[attachment not imported]"
        source = {"type": "text", "media_type": "text/plain", "data": text}
        add("user", {"type": "document", "title": file.file_name or "attachment", "source": source})
    for index, block in enumerate(message.content or [_Block("text", message.text)]):
        if block.type == "text" and block.text and block.text.strip():
            add(speaker, {"type": "text", "text": block.text})
        elif block.type == "tool_use":
            # Older exports give a call no id, so each result answers the oldest call that has none.
            waiting.append(f"call_{number}_{index}")
            add(
                "assistant",
                {"type": "tool_use", "id": waiting[-1], "name": block.name or "tool", "input": block.input or {}},
            )
        elif block.type == "tool_result":
            answered = {"tool_use_id": waiting.pop(0) if waiting else "tool", "is_error": bool(block.is_error)}
            add("user", {"type": "tool_result", "content": _result_text(block.content), **answered})
    return steps


def _result_text(content: list[Raw] | str | None) -> str:
    if isinstance(content, list):
        return "\n".join(text_at(item, "text") if item.get("type") == "text" else to_json(item) for item in content)
    return content or ""


SOURCE = Source("a Claude export", lambda record: "chat_messages" in record, _read)
