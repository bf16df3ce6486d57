"""Anthropic Messages. The system prompt stands apart, and tool results are blocks of a user message."""

from collections.abc import Sequence
from types import NoneType

from foldline_core.messages.codec import Codec, Mismatch
from foldline_core.messages.formats.openai import new_message, with_output
from foldline_core.messages.view import Call, GroupEnding, Media, Message, Opaque, Part, Raw, Reasoning, Result, Text
from foldline_core.messages.wire.blocks import (
    THINKING_TYPES,
    LocatedPart,
    content_parts,
    or_empty_text,
    read_block,
    read_opaque,
    read_result,
)
from foldline_core.messages.wire.checks import Node, check_content, require_content
from foldline_core.messages.wire.json_values import arguments_object, levels, text_at, to_json, without
from foldline_core.messages.wire.media import PDF, inline, on_web, portable_image
from foldline_core.messages.wire.writing import (
    NO_USER_TURN,
    OWN_FIELDS,
    SYSTEM_LABEL,
    Written,
    content_blocks,
    is_user_turn,
    join_calls,
    native,
    plain,
    tool_name,
    with_speaker,
)

NO_REPLY = "[No reply]"
EMPTY_ERROR = "[Error]"
MAX_MARKS = 4
"""The API refuses a request with more `cache_control` marks than this."""

_ONLY_IN_OUTPUT = (
    *("id", "type", "model", "usage", "stop_reason", "stop_sequence", "stop_details"),
    *("container", "context_management", "diagnostics", "input_transformations"),
)
_NEVER_NULL = ("caller", "is_error", "status")


def speaker(raw: Raw) -> tuple[str, str]:
    return raw["role"], ""


def locate_parts(raw: Raw) -> list[LocatedPart]:
    content = raw.get("content")
    if isinstance(content, list):
        found = [LocatedPart(part, ("content", index)) for index, block in enumerate(content) for part in _parts(block)]
    else:
        found = list(content_parts(content, ("content",)))
    if raw.get("output_config"):
        found.append(LocatedPart(Opaque(to_json({"output_config": raw["output_config"]})), ("output_config",)))
    return or_empty_text(found, content, ("content",))


def _parts(block: Raw) -> list[Part]:
    if block["type"] == "tool_use":
        return [Call(block["id"], block["name"], to_json(block["input"]))]
    if block["type"] == "tool_result":
        failed = bool(block.get("is_error")) or block.get("status") == "failed"
        return [read_result(block["tool_use_id"], block.get("content"), is_error=failed)]
    return read_block(block)


def with_arguments(call: Raw, arguments: str) -> Raw:
    return call | {"input": arguments_object(arguments)}


def write(messages: Sequence[Message], cache_marks: Sequence[int]) -> Written:
    request = _Request()
    wanted = set(cache_marks)
    marked: list[Raw] = []
    for index, message in enumerate(join_calls(messages, "anthropic")):
        request.take(message)
        if index in wanted and request.markable:
            marked.append(request.markable)
    place_marks(request.system, request.written.messages, marked)
    return request.finish(as_blocks=bool(cache_marks))


class _Request:
    """Builds a request. Until `finish`, all content is lists of copied blocks, which may be changed in place."""

    def __init__(self) -> None:
        self.written = Written()
        self.system: list[Raw] = []
        self.markable: Raw | None = None
        self._system_is_string = True
        self._strings: list[Raw] = []
        self._server_calls: set[str] = set()
        self._last: Raw | None = None
        self._thinking: list[Raw] = []

    def take(self, message: Message) -> None:
        raw = native(message, "anthropic")
        if raw:
            is_string = isinstance(raw.get("content"), str)
            blocks = self._repaired(raw.get("content"))
            envelope = without(raw, OWN_FIELDS + _ONLY_IN_OUTPUT)
        else:
            blocks = self._built(message)
            is_string = isinstance(plain(blocks), str)
            envelope = {"role": "user" if message.role == "tool" else message.role}
        if raw and message.role == "assistant":
            blocks = self._after_thinking(blocks)
        else:
            self._thinking = []
        if not blocks and is_user_turn(message):
            blocks = [_text(self.written.add(NO_USER_TURN))]
        only_text = not raw or not any(isinstance(part, Opaque) for part in message.parts)
        if message.role == "system" and only_text and not self.written.messages:
            self.system += blocks
            self._system_is_string &= is_string
        elif blocks:
            if message.role == "system" and not raw:
                # Only some models take a system message in mid-conversation; a caller who posted one has such a model.
                envelope, is_string = {"role": "user"}, False
                blocks = [_text(self.written.add(SYSTEM_LABEL)), *blocks]
            self._append(envelope | {"content": blocks}, is_string)
        elif envelope.get("output_config"):
            self.written.messages.append(envelope | {"content": []} if envelope.get("content") else envelope)
        self.markable = next((b for b in reversed(blocks) if b["type"] not in THINKING_TYPES), self.markable)

    def _after_thinking(self, blocks: list[Raw]) -> list[Raw]:
        """Hold back trailing thinking until the rest of its reply arrives, because a message may not end with it."""
        end = len(blocks)
        while end and blocks[end - 1]["type"] in THINKING_TYPES:
            end -= 1
        if not end:
            self._thinking += blocks
            return []
        ready, self._thinking = self._thinking + blocks[:end], blocks[end:]
        return ready

    def _append(self, message: Raw, is_string: bool) -> None:
        role, blocks, last = message["role"], message["content"], self._last
        if last and last["role"] == role and _belong_together(last["content"], blocks):
            last["content"] += blocks
            return
        before = last["role"] if last else None
        ends_in_server_result = last is not None and last["content"][-1]["type"].endswith("_tool_result")
        # The API wants a user to speak first, and a system message to stand between a user's turn and a reply.
        starts_without_user = not before and role != "user"
        is_system_after_reply = before == "assistant" and role == "system" and not ends_in_server_result
        if starts_without_user or is_system_after_reply:
            self._append(new_message("user", [_text(self.written.add(NO_USER_TURN))]), is_string=True)
        elif before == "system" and role == "user":
            self._append(new_message("assistant", [_text(self.written.add(NO_REPLY))]), is_string=True)
        self.written.messages.append(message)
        self._last = message
        if is_string:
            self._strings.append(message)

    def _repaired(self, content: object) -> list[Raw]:
        blocks = []
        for posted in _as_blocks(content):
            block = without(posted, ["parsed_output"], nulls=_NEVER_NULL)
            kind = block["type"]
            if _blank(block) or (kind == "thinking" and block.get("signature") is None):
                continue
            if kind == "tool_result":
                block = self._repaired_result(block)
            elif kind == "text" and isinstance(block.get("citations"), list):
                block["citations"] = [without(citation, ["file_id"]) for citation in block["citations"]]
            elif kind.endswith("_tool_use"):
                self._server_calls.add(text_at(block, "id"))
            elif kind.endswith("_tool_result") and text_at(block, "tool_use_id") not in self._server_calls:
                # A server tool may answer a message later, and the message with its call may have been folded away.
                blocks += content_blocks(read_opaque(posted), "text", None)
                continue
            blocks.append(block)
        return sorted(blocks, key=lambda block: block["type"] != "tool_result")

    def _repaired_result(self, posted: Raw) -> Raw:
        block = without(posted, nulls=["content"])
        content = block.get("content", "")
        if isinstance(content, list):
            content = block["content"] = [dict(inner) for inner in content if not _blank(inner)]
        if block.get("is_error") and not (content.strip() if isinstance(content, str) else content):
            block["content"] = self.written.add(EMPTY_ERROR)
        return block

    def _built(self, message: Message) -> list[Raw]:
        carry = _media_block if message.role in ("user", "tool") else None
        said = content_blocks(with_speaker(message, self.written), "text", carry)
        calls = [
            {
                "type": "tool_use",
                "id": call.id,
                "name": tool_name(call.name, self.written),
                "input": arguments_object(call.arguments),
            }
            for call in message.calls
        ]
        results = [self._repaired_result(_result_block(result)) for result in message.results]
        return results + [block for block in said if not _blank(block)] + calls

    def finish(self, *, as_blocks: bool) -> Written:
        """Return the request. With cache marks, content stays as blocks, so that moving a mark changes no prefix."""
        self.written.system = self.system or None
        if not as_blocks:
            for message in self._strings:
                message["content"] = plain(message["content"])
            if self.system and self._system_is_string:
                self.written.system = plain(self.system)
        return self.written


def _belong_together(before: list[Raw], after: list[Raw]) -> bool:
    """The calls of one reply share a message, and so do their results."""
    return after[0]["type"] == "tool_result" or any(block["type"] == "tool_use" for block in reversed(before))


def _text(text: str) -> Raw:
    return {"type": "text", "text": text}


def _as_blocks(content: object) -> list[Raw]:
    return content if isinstance(content, list) else [_text(text_at(content))]


def _blank(block: Raw) -> bool:
    return block["type"] == "text" and not block["text"].strip()


def _result_block(result: Result) -> Raw:
    content = plain(content_blocks((Text(result.text), *result.media), "text", _media_block))
    block = {"type": "tool_result", "tool_use_id": result.call_id, "content": content}
    return block | {"is_error": True} if result.is_error else block


def _media_block(item: Media) -> Raw | None:
    mime_type, data = inline(item)
    source = {"type": "base64", "media_type": mime_type, "data": data} if data else {"type": "url", "url": item.url}
    if portable_image(item):
        return {"type": "image", "source": source}
    if mime_type == PDF or (item.kind == "file" and on_web(item) and item.url.partition("?")[0].endswith(".pdf")):
        return {"type": "document", "source": source}
    return None


def place_marks(system: list[Raw], messages: list[Raw], ours: Sequence[Raw]) -> None:
    """Put cache marks on the blocks in `ours`.

    Up to the limit, keep the caller's too: the prompt's, then the newest.
    """
    blocks = list(system)
    for message in messages:
        for block in message["content"] if isinstance(message.get("content"), list) else ():
            if block["type"] == "tool_result" and isinstance(block.get("content"), list):
                blocks += block["content"]
            blocks.append(block)
    theirs = [block for block in [*reversed(system), *reversed(blocks)] if block.get("cache_control")]
    ranked = {id(block): block for block in [*reversed(ours), *theirs]}
    kept = set(list(ranked)[:MAX_MARKS])
    long_lived = False
    for block in reversed(blocks):
        if id(block) in kept:
            mark = block.get("cache_control") or {"type": "ephemeral"}
            # The API refuses a one-hour mark after a five-minute one.
            long_lived = long_lived or text_at(mark, "ttl") == "1h"
            block["cache_control"] = mark | {"ttl": "1h"} if long_lived else mark
        elif block.get("cache_control"):
            del block["cache_control"]


def check(message: Node) -> None:
    role = message.choice("role", ("system", "user", "assistant"))
    require_content(message, "output_config")
    if role != "system" and message.value.get("output_config"):
        message.fail("has `output_config`, which only a system message may have")
    for block in check_content(message, "content"):
        kind = block.value["type"]
        home = {
            "tool_use": "assistant",
            "thinking": "assistant",
            "redacted_thinking": "assistant",
            "tool_result": "user",
        }
        if home.get(kind, role) != role:
            block.fail(f'is a {kind} block, which belongs in a message with the role "{home[kind]}"')
        if kind == "tool_use":
            block.field("id", str)
            block.field("name", str)
            block.field("input", dict)
        elif kind == "tool_result":
            block.field("tool_use_id", str)
            check_content(block, "content")
        elif kind == "text":
            for citation in block.field("citations", list, NoneType):
                citation.must_be(dict)


def owns_block(block: Raw) -> bool:
    kind = text_at(block, "type")
    if kind in ("image", "document"):
        return "source" in block
    if kind == "thinking":
        return "signature" in block
    return kind in ("tool_use", "tool_result", "server_tool_use", "redacted_thinking")


def mismatch(raw: Raw) -> Mismatch | None:
    return Mismatch("openai", 'the role "developer"') if raw.get("role") == "developer" else None


def continues(previous: Message, message: Message) -> bool:
    """Some callers post each block of a reply as a message of its own."""
    if not previous.parts:
        return False
    return isinstance(previous.parts[-1], Reasoning) or bool(previous.calls and message.calls)


def joins_group(before: GroupEnding, message: Message) -> bool:
    if message.role != "assistant" or before != "items":
        return False
    return bool(message.calls) or not any(isinstance(part, Reasoning) for part in message.parts)


def holds_state(raw: Raw) -> bool:
    """A compaction may be the only record of earlier turns, and a reference is what keeps a tool loaded."""
    blocks = (value for level in levels(raw.get("content")) for value in level)
    return any(text_at(block, "type") in ("compaction", "tool_reference") for block in blocks)


def behind_memory(raw: Raw) -> Raw | None:
    """Turn a compaction block into text. Thinking beside it goes, since it was signed under the block."""
    blocks = raw.get("content")
    if not isinstance(blocks, list) or all(block["type"] != "compaction" for block in blocks):
        return None
    kept = (block for block in blocks if block["type"] not in THINKING_TYPES)
    return raw | {"content": [_text(text_at(b, "content")) if b["type"] == "compaction" else b for b in kept]}


def tool_definition(name: str, description: str, schema: Raw) -> Raw:
    return {"name": name, "description": description, "input_schema": schema}


CODEC = Codec(
    check=check,
    speaker=speaker,
    locate_parts=locate_parts,
    write=write,
    new_message=new_message,
    with_arguments=with_arguments,
    with_output=with_output,
    tool_definition=tool_definition,
    owns_block=owns_block,
    mismatch=mismatch,
    continues=continues,
    joins_group=joins_group,
    has_strict_call_ids=True,
    cache_policy="cache_control",
    holds_state=holds_state,
    behind_memory=behind_memory,
)
