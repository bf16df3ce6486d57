"""Claude Code's session log: a tree of records, with one record for each block of a reply."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from foldline_cli.files.sources.source import Source, Transcript, dated, lineage
from foldline_core.messages.view import Raw
from foldline_core.messages.wire.json_values import text_at


class _Message(Struct):
    content: str | list[Raw] = ""
    id: str | None = None


class _Record(Struct, rename="camel"):
    type: str = ""
    uuid: str = ""
    parent_uuid: str | None = None
    logical_parent_uuid: str | None = None
    """The record before a compaction, whose own record has no parent."""
    session_id: str = ""
    agent_id: str | None = None
    is_sidechain: bool = False
    is_meta: bool = False
    is_compact_summary: bool = False
    is_api_error_message: bool = False
    timestamp: str | None = None
    message: _Message | None = None

    @property
    def thread(self) -> str:
        return f"{self.session_id}.{self.agent_id or 'agent'}" if self.is_sidechain else self.session_id

    def ids(self, key: str) -> set[str]:
        blocks = self.message.content if self.message and isinstance(self.message.content, list) else ()
        return {text_at(block, key) for block in blocks} - {""}


def _read(records: list[Any]) -> Iterator[Transcript]:
    linked = [record for record in records if text_at(record, "uuid")]
    by_id = {record.uuid: record for record in msgspec.convert(linked, list[_Record])}
    parents: dict[str, str | None] = {}
    latest: dict[str, _Record] = {}
    for record in by_id.values():
        parent = record.parent_uuid or record.logical_parent_uuid
        # A record whose parent is not in the file follows the one that was written before it.
        before = latest[record.thread].uuid if record.thread in latest else None
        parents[record.uuid] = parent if parent in by_id else before
        latest[record.thread] = record
    spoken = [record for record in by_id.values() if record.type in ("user", "assistant") and record.message]
    paths = {thread: set(lineage(last.uuid, parents)) for thread, last in {r.thread: r for r in spoken}.items()}
    for thread, path in paths.items():
        # A resumed session has a new id, and starts with the records of the earlier one.
        if not any(path < other for other in paths.values()):
            parent = latest[thread].session_id if latest[thread].is_sidechain else ""
            yield Transcript(_messages(spoken, path), format="anthropic", id=thread, parent=parent)


def _messages(spoken: list[_Record], path: set[str]) -> list[Raw]:
    """Return the messages on a path. Parallel calls branch off it, so they and their results are found by their ids."""
    on_path = {record.message.id for record in spoken if record.uuid in path and record.message} - {None}
    messages: list[Raw] = []
    replies: dict[str | None, Raw] = {}
    waiting: set[str] = set()
    for record in spoken:
        assert record.message
        content, reply_id = record.message.content, record.message.id
        is_kept = record.uuid in path or reply_id in on_path or not waiting.isdisjoint(record.ids("tool_use_id"))
        # The summary of a compaction is left out, because the turns that it stands for are imported.
        if not is_kept or not content or record.is_meta or record.is_compact_summary or record.is_api_error_message:
            continue
        waiting = (waiting | record.ids("id")) - record.ids("tool_use_id")
        if reply_id in replies and isinstance(content, list):
            replies[reply_id]["content"] += content
            continue
        messages.append(dated({"role": record.type, "content": content}, record.timestamp))
        if reply_id and isinstance(content, list):
            replies[reply_id] = messages[-1]
    return messages


SOURCE = Source("a Claude Code session log", lambda record: "parentUuid" in record and "type" in record, _read)
