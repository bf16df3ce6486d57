"""Edits a message, keeping its typed parts and its provider's JSON in step."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from msgspec.structs import replace

from foldline_core.messages.conversion import read_message, role_of
from foldline_core.messages.formats import CODECS
from foldline_core.messages.view import DEFAULT_FORMAT, Call, Message, Part, Raw, Result, Text
from foldline_core.messages.wire.blocks import Path, at, with_text

REASONING_LEFT_OUT = "[left out]"
"""What stays of a reply's `reasoning_content`. DeepSeek refuses a reply with calls that lacks the field."""


def edit_message(message: Message, changes: Mapping[int, str | None]) -> Message:
    """Return a copy of the message with some parts changed.

    `changes` maps a part's index to the new text of a Text or a Result, or the new arguments of a Call. A changed
    Result loses its media. None drops a part of any kind, together with any others that came from the same block.
    """
    if not changes:
        return message
    parts = [_changed(part, changes[i]) if i in changes else part for i, part in enumerate(message.parts)]
    kept = tuple(part for part in parts if part is not None)
    if message.raw is None or message.format is None:
        return replace(message, role=role_of(kept, message.role), parts=kept)
    codec = CODECS[message.format]
    located_parts = codec.locate_parts(message.raw)
    dropped = {located_parts[index].path for index, text in changes.items() if text is None}
    if all(path in dropped or path[:-1] in dropped for _, path in located_parts):
        return read_message(codec.new_message(role_of((), message.role), []), message.format)

    raw = deepcopy(message.raw)
    for index, text in changes.items():
        part, path = located_parts[index]
        if text is None:
            continue
        if isinstance(part, Text):
            raw = _put(raw, path, with_text(_found(raw, path), text))
        else:
            revise = codec.with_arguments if isinstance(part, Call) else codec.with_output
            raw = _put(raw, path, revise(at(raw, path), text))
    # Delete from the end, so that the remaining paths stay valid.
    for path in sorted(dropped, reverse=True):
        if path[-1] == "content":
            _put(raw, path, "")
        elif path[-1] == "reasoning_content":
            _put(raw, path, REASONING_LEFT_OUT)
        else:
            del at(raw, path[:-1])[path[-1]]
    calls = [part for index in changes if isinstance(part := message.parts[index], Call)]
    return read_message(codec.tidy_edited(raw, calls), message.format)


def _changed(part: Part, text: str | None) -> Part | None:
    if text is None:
        return None
    match part:
        case Text():
            return Text(text)
        case Call():
            return replace(part, arguments=text)
        case Result():
            return replace(part, text=text, media=())
    raise ValueError(f"{type(part).__name__} has no text to change; it can only be dropped")


def _found(raw: Raw, path: Path) -> Any:
    """Return the value at `path`, or None if its key is missing, as `content` may be in an empty message."""
    parent = at(raw, path[:-1])
    return parent.get(path[-1]) if isinstance(parent, dict) else parent[path[-1]]


def _put(raw: Raw, path: Path, value: Any) -> Raw:
    if not path:
        return dict(value)
    at(raw, path[:-1])[path[-1]] = value
    return raw


def with_notice(reply: Message, text: str) -> Message:
    """Add a text to a message that has none."""
    format = reply.format or DEFAULT_FORMAT
    return read_message(CODECS[format].with_leading_text(reply.raw or {}, text), format)
