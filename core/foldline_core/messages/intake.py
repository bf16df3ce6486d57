"""Checks and measures posted messages. This is all the work on a turn that a POST waits for."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Struct

from foldline_core.digests.outputs import looks_like_output
from foldline_core.errors import FoldlineError, InvalidError, TooLargeError
from foldline_core.language.tokens import Count
from foldline_core.limits import MESSAGE_BYTES, PIN_CHARS
from foldline_core.messages.conversion import read_message
from foldline_core.messages.costs import message_tokens
from foldline_core.messages.formats import CODECS
from foldline_core.messages.shortening import clipped_form
from foldline_core.messages.turns import Kind
from foldline_core.messages.validation import validate_message
from foldline_core.messages.view import Format, GroupEnding, Message, Raw, Text
from foldline_core.messages.wire.cache_marks import BLOCK_KEYS, MARK_KEYS
from foldline_core.messages.wire.writing import KIND_FIELD

_KINDS_BY_ROLE: dict[str, Kind] = {"system": "system", "assistant": "reply", "tool": "output"}


class Posted(Struct, frozen=True):
    """A validated message. `body` is its JSON as it will be stored, and `pin` is its text if it asked to be pinned."""

    message: Message
    body: str
    kind: Kind
    created_at: datetime | None
    pin: str | None

    @property
    def ending(self) -> GroupEnding:
        return ending_of(self.message, self.kind)


class Measured(Struct, frozen=True):
    """A message's tokens, the JSON of its clipped form if it is big enough to need one, and whether it holds state."""

    tokens: int
    clip: str | None
    lasting: bool


def accept(raws: Sequence[Any], format: Format) -> list[Posted]:
    """Validate the messages. The error for the first invalid one has its position in the list as `index`."""
    accepted = []
    for index, raw in enumerate(raws):
        try:
            accepted.append(accept_one(raw, format, f"messages[{index}]"))
        except FoldlineError as error:
            error.extra["index"] = index
            raise
    return accepted


def accept_one(raw: Any, format: Format, where: str) -> Posted:
    body = msgspec.json.encode(raw)
    if len(body) > MESSAGE_BYTES:
        raise TooLargeError("message_too_large", f"{where} is {len(body):,} bytes; the limit is {MESSAGE_BYTES:,}.")
    validate_message(raw, format, where)
    message = read_message(raw, format)
    pin = None
    if raw.get("pin"):
        pin = "\n".join(filter(None, [message.text, *(result.text for result in message.results)]))
        if not 0 < len(pin) <= PIN_CHARS:
            raise InvalidError("bad_pin", f"{where}.pin: a pinned message needs 1 to {PIN_CHARS:,} characters of text.")
    # Keep the speaker's local time and ignore the zone, because "yesterday" is relative to their date.
    said = datetime.fromisoformat(raw["created_at"]).replace(tzinfo=UTC) if raw.get("created_at") else None
    return Posted(message, body.decode(), kind_of(message), said, pin)


def measure(message: Message, seq: int, count: Count) -> Measured:
    tokens = message_tokens(message, count)
    short = clipped_form(message, seq, tokens, count)
    lasting = bool(message.format and CODECS[message.format].holds_state(message.raw or {}))
    return Measured(tokens, msgspec.json.encode(short.raw).decode() if short else None, lasting)


def kind_of(message: Message) -> Kind:
    if message.role == "user":
        marked: Kind | None = (message.raw or {}).get(KIND_FIELD)
        if marked in ("request", "output"):
            return marked
        return "output" if looks_like_output(message.text) else "request"
    return _KINDS_BY_ROLE[message.role]


def ending_of(message: Message, kind: Kind) -> GroupEnding:
    if kind == "reply":
        return "text" if all(isinstance(part, Text) for part in message.parts) else "items"
    return "output" if kind == "output" or message.results else ""


def opens_group(before: GroupEnding, message: Message, kind: Kind) -> bool:
    """Whether the message starts a new group, so that a context may be cut just before it."""
    if message.format and CODECS[message.format].joins_group(before, message):
        return False
    if kind != "reply" and (message.results or message.role == "tool"):
        return before not in ("items", "output")
    if kind == "output":
        return before not in ("text", "items")
    return True


def same_message(one: Raw, other: Raw) -> bool:
    """Return whether two messages are equal as JSON, ignoring nulls, cache marks and `created_at`."""
    return one == other or comparable(one) == comparable(other)


def comparable(raw: Raw) -> Raw:
    """Return a copy of the message without what `same_message` ignores."""
    kept: Raw = _comparable(raw, top=True)
    return kept


def _comparable(value: Any, top: bool = False, marks: bool = True) -> Any:
    if isinstance(value, list):
        return [_comparable(item, marks=marks) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _comparable(item, marks=marks and key in BLOCK_KEYS)
        for key, item in value.items()
        if item is not None and not (marks and key in MARK_KEYS) and not (top and key == "created_at")
    }
