"""Gemini `contents`. The system instruction stands apart, and a call may have no id, so that its name identifies it.

The API takes each field's name in camel case or in snake case, and so does this module.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from types import NoneType
from typing import Any

from foldline_core.messages.codec import Codec
from foldline_core.messages.formats.openai import ATTACHMENTS, LEGACY_ID
from foldline_core.messages.view import Call, GroupEnding, Media, Message, Part, Raw, Reasoning, Result, Text
from foldline_core.messages.wire.blocks import LocatedPart, read_opaque
from foldline_core.messages.wire.checks import Node
from foldline_core.messages.wire.json_values import arguments_object, text_at, to_json, without
from foldline_core.messages.wire.media import inline, media_of_type, placeholder
from foldline_core.messages.wire.writing import (
    NO_USER_TURN,
    OWN_FIELDS,
    SYSTEM_LABEL,
    Written,
    is_user_turn,
    join_calls,
    native,
    tool_name,
    with_speaker,
)

UNSIGNED = "skip_thought_signature_validator"
"""The signature that Google documents for a call that no Gemini model made. Gemini 3 refuses a call with none."""

_CALL, _RESPONSE = "functionCall", "functionResponse"
_SNAKE_CASE = {
    _CALL: "function_call",
    _RESPONSE: "function_response",
    "inlineData": "inline_data",
    "fileData": "file_data",
    "fileUri": "file_uri",
    "mimeType": "mime_type",
}
_ROLES = {"model": "assistant", "system": "system"}
_NAMED = LEGACY_ID.format("")


def _key(holder: Raw, name: str) -> str:
    """Return the spelling that `holder` uses for a field."""
    return name if holder.get(name) is not None else _SNAKE_CASE[name]


def _field(holder: Raw, name: str) -> Any:
    return holder.get(_key(holder, name))


def speaker(raw: Raw) -> tuple[str, str]:
    return _ROLES.get(text_at(raw, "role"), "user"), ""


def locate_parts(raw: Raw) -> list[LocatedPart]:
    return [LocatedPart(part, ("parts", index)) for index, block in enumerate(raw["parts"]) for part in _parts(block)]


def _parts(block: Raw) -> list[Part]:
    if (call := _field(block, _CALL)) is not None:
        return [Call(_call_id(call), call["name"], to_json(call.get("args") or {}))]
    if (response := _field(block, _RESPONSE)) is not None:
        return [_result(response)]
    if isinstance(text := block.get("text"), str):
        return [Reasoning(text) if block.get("thought") else Text(text)]
    found = _media(block)
    return [found] if found else read_opaque(block)


def _call_id(body: Raw) -> str:
    return text_at(body, "id") or LEGACY_ID.format(body["name"])


def _result(body: Raw) -> Result:
    """Read a function's response. By convention it is an object with one key, such as `output` or `error`."""
    response = body.get("response") or {}
    value = next(iter(response.values())) if len(response) == 1 else None
    is_wrapped = isinstance(value, str) and not response.keys().isdisjoint(("output", "error", "result", "content"))
    attached = tuple(filter(None, map(_media, body.get("parts") or ())))
    text = str(value) if is_wrapped else to_json(response)
    return Result(_call_id(body), text, response.get("error") is not None, attached)


def _media(block: Raw) -> Media | None:
    if isinstance(blob := _field(block, "inlineData"), dict):
        mime_type = text_at(_field(blob, "mimeType"))
        # The Python SDK writes URL-safe base64, which other providers refuse.
        data = text_at(blob, "data").replace("-", "+").replace("_", "/")
        return media_of_type(mime_type, f"data:{mime_type};base64,{data}")
    if isinstance(file := _field(block, "fileData"), dict):
        return media_of_type(text_at(_field(file, "mimeType")), filename=text_at(_field(file, "fileUri")))
    return None


def new_message(role: str, content: Any) -> Raw:
    parts = [{"text": content}] if isinstance(content, str) else [{"text": block["text"]} for block in content]
    return {"role": {"assistant": "model", "tool": "user"}.get(role, role), "parts": parts}


def with_arguments(block: Raw, arguments: str) -> Raw:
    key = _key(block, _CALL)
    return block | {key: block[key] | {"args": arguments_object(arguments)}}


def with_output(block: Raw, text: str) -> Raw:
    key = _key(block, _RESPONSE)
    return block | {key: without(block[key], ["parts"]) | _response(text, _result(block[key]).is_error)}


def _response(text: str, is_error: bool) -> Raw:
    return {"response": {"error" if is_error else "output": text}}


def with_call_id(block: Raw, call_id: str) -> None:
    body = _field(block, _CALL) or _field(block, _RESPONSE)
    if body.get("id"):
        body["id"] = call_id


def write(messages: Sequence[Message], cache_marks: Sequence[int]) -> Written:
    request = _Request()
    for message in join_calls(messages, "gemini"):
        request.take(message)
    return request.finish()


class _Request:
    def __init__(self) -> None:
        self._written = Written()
        self._system: list[Raw] = []
        self._waiting: defaultdict[str, deque[Raw]] = defaultdict(deque)
        """The calls that have no response yet, by id."""
        self._attachments: list[Raw] = []

    def take(self, message: Message) -> None:
        raw = native(message, "gemini")
        parts = self._repaired(raw) if raw else self._built(message)
        if not parts and is_user_turn(message):
            parts = [{"text": self._written.add(NO_USER_TURN)}]
        if not parts:
            return
        if message.role == "system":
            if not self._written.messages:
                self._system += parts
                return
            parts = [{"text": self._written.add(SYSTEM_LABEL)}, *parts]
        if not message.results:
            self._attach()
        envelope = without(raw, OWN_FIELDS) if raw else {}
        self._append(envelope | {"role": "model" if message.role == "assistant" else "user", "parts": parts})

    def _append(self, content: Raw) -> None:
        """The API wants a call straight after a user's turn, and all of a reply's responses in the turn after it."""
        contents = self._written.messages
        if not contents and content["role"] == "model":
            contents.append(new_message("user", self._written.add(NO_USER_TURN)))
        last = contents[-1] if contents else None
        if last is None or last["role"] != content["role"]:
            contents.append(content)
        elif _has(content, _RESPONSE) or _has(last, _CALL):
            last["parts"] += content["parts"]
        elif _has(content, _CALL):
            contents += [new_message("user", self._written.add(NO_USER_TURN)), content]
        else:
            contents.append(content)

    def _repaired(self, raw: Raw) -> list[Raw]:
        parts = []
        for posted in raw["parts"]:
            block = _without_nulls(posted)
            if (call := _field(block, _CALL)) is not None:
                call = block[_key(block, _CALL)] = _without_nulls(call)
                self._waiting[_call_id(call)].append(call)
            elif (response := _field(block, _RESPONSE)) is not None:
                block[_key(block, _RESPONSE)] = _without_nulls(response) | self._answering(_call_id(response))
            if without(block, ["thought"]) not in ({}, {"text": ""}):
                parts.append(block)
        return parts

    def _answering(self, call_id: str) -> Raw:
        """Return the name and the id with which a response answers this call."""
        if waiting := self._waiting.get(call_id):
            call = waiting.popleft()
            return {key: call[key] for key in ("id", "name") if call.get(key)}
        return _identity(call_id, call_id.removeprefix(_NAMED) if call_id.startswith(_NAMED) else "tool")

    def _built(self, message: Message) -> list[Raw]:
        parts: list[Raw] = []
        for result in message.results:
            parts.append({_RESPONSE: self._answering(result.call_id) | _response(result.text, result.is_error)})
            self._attachments += map(_media_block, result.media)
        for part in with_speaker(message, self._written):
            if isinstance(part, Media):
                parts.append({"text": placeholder(part)} if message.role == "system" else _media_block(part))
            elif not isinstance(part, Call | Result | Reasoning) and part.text:
                parts.append({"text": part.text})
        for call in message.calls:
            body = _identity(call.id, tool_name(call.name, self._written))
            self._waiting[call.id].append(body)
            parts.append({_CALL: body | {"args": arguments_object(call.arguments)}, "thoughtSignature": UNSIGNED})
        return parts

    def _attach(self) -> None:
        """Serve the media of the last results in a turn of their own, since only some models take it in a response."""
        if self._attachments:
            label = {"text": self._written.add(ATTACHMENTS)}
            self._written.messages.append({"role": "user", "parts": [label, *self._attachments]})
            self._attachments = []

    def finish(self) -> Written:
        if not any(self._waiting.values()):
            self._attach()
        is_plain = len(self._system) == 1 and self._system[0].keys() == {"text"}
        self._written.system = self._system[0]["text"] if is_plain else self._system or None
        return self._written


def _identity(call_id: str, name: str) -> Raw:
    return {"name": name} if call_id == LEGACY_ID.format(name) else {"id": call_id, "name": name}


def _has(content: Raw, name: str) -> bool:
    return any(_field(block, name) is not None for block in content["parts"])


def _without_nulls(value: Raw) -> Raw:
    return without(value, nulls=value)


def _media_block(item: Media) -> Raw:
    mime_type, data = inline(item)
    return {"inlineData": {"mimeType": mime_type, "data": data}} if data else {"text": placeholder(item)}


def check(message: Node) -> None:
    # A content with no role is the user's. Older SDKs give a function's response a role of its own.
    role = text_at(message.value, "role")
    if message.field("role", str, NoneType).value:
        message.choice("role", ("system", "user", "model", "function", "tool"))
    for block in message.field("parts", list):
        block.must_be(dict).field("text", str, NoneType)
        call, response = (block.field(_key(block.value, name), dict, NoneType) for name in (_CALL, _RESPONSE))
        if call.value is not None:
            if role != "model":
                call.fail('is a call, which belongs in a message with the role "model"')
            call.field("name", str)
            call.field("args", dict, NoneType)
        if response.value is not None:
            if role in _ROLES:
                response.fail('is a response, which belongs in a message with the role "user"')
            response.field("name", str)
            response.field("response", dict, NoneType)
            for attached in response.field("parts", list, NoneType):
                attached.must_be(dict)


def message_sign(raw: Raw) -> str | None:
    parts = raw.get("parts")
    if "content" in raw or not (parts and isinstance(parts, list)):
        return None
    return None if any(text_at(part, "type") for part in parts) else "`parts` that have no `type`"


def continues(previous: Message, message: Message) -> bool:
    """The SDK's chats keep each chunk of a streamed reply as a message of its own."""
    return bool(previous.calls)


def joins_group(before: GroupEnding, message: Message) -> bool:
    return message.role == "assistant" and before == "items"


def tool_definition(name: str, description: str, schema: Raw) -> Raw:
    return {"functionDeclarations": [{"name": name, "description": description, "parametersJsonSchema": schema}]}


CODEC = Codec(
    check=check,
    speaker=speaker,
    locate_parts=locate_parts,
    write=write,
    new_message=new_message,
    with_arguments=with_arguments,
    with_output=with_output,
    tool_definition=tool_definition,
    with_call_id=with_call_id,
    with_leading_text=lambda raw, text: raw | {"parts": [{"text": text}, *raw["parts"]]},
    message_sign=message_sign,
    continues=continues,
    joins_group=joins_group,
    may_repeat_call_ids=True,
)
