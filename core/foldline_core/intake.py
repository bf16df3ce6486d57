"""Posted messages, checked and measured. This is all the work on a turn that a POST waits for."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec
from msgspec import Struct

from foldline_core import formats
from foldline_core.digests.outputs import looks_like_output
from foldline_core.errors import InvalidError, TooLargeError
from foldline_core.formats.crossing import KIND_FIELD
from foldline_core.limits import MESSAGE_BYTES, PIN_CHARS
from foldline_core.messages import Format, Message, Raw, Reasoning, Text
from foldline_core.shorten import stand_in
from foldline_core.tokens import Count, message_tokens
from foldline_core.turns import Kind

Ending = Literal["", "text", "items", "output"]
"""What a turn leaves for the next to continue: nothing, a plain reply, a reply with calls or reasoning, a result."""

# Where `cache_control` is a mark for the provider. Deeper down, in a tool's input say, it is the user's data.
_BLOCK_KEYS = ("content", "data")


class Posted(Struct, frozen=True):
    message: Message
    body: str
    kind: Kind
    created_at: datetime | None
    pin: str | None

    @property
    def ending(self) -> Ending:
        return ending_of(self.message, self.kind)


class Measured(Struct, frozen=True):
    tokens: int
    clip: str | None


def accept(raws: Sequence[Any], format: Format) -> list[Posted]:
    """Raises on the first message that is not valid, and names it."""
    return [_accept(raw, format, f"messages[{i}]") for i, raw in enumerate(raws)]


def _accept(raw: Any, format: Format, where: str) -> Posted:
    body = msgspec.json.encode(raw)
    if len(body) > MESSAGE_BYTES:
        raise TooLargeError("message_too_large", f"{where} is {len(body):,} bytes; the limit is {MESSAGE_BYTES:,}.")
    formats.validate(raw, format, where)
    message = formats.read(raw, format)
    pin = None
    if raw.get("pin"):
        pin = "\n".join(filter(None, [message.text, *(result.text for result in message.results)]))
        if not 0 < len(pin) <= PIN_CHARS:
            raise InvalidError("bad_pin", f"{where}.pin: a pinned message needs 1 to {PIN_CHARS:,} characters of text.")
    # The speaker's own clock is kept: "yesterday" in a turn is relative to their date, not to Greenwich's.
    said = datetime.fromisoformat(raw["created_at"]).replace(tzinfo=UTC) if raw.get("created_at") else None
    return Posted(message, body.decode(), kind_of(message), said, pin)


def measure(message: Message, seq: int, count: Count) -> Measured:
    tokens = message_tokens(message, count)
    short = stand_in(message, seq, tokens, count)
    return Measured(tokens, msgspec.json.encode(short.raw).decode() if short else None)


def kind_of(message: Message) -> Kind:
    if message.role == "user":
        marked: Kind | None = (message.raw or {}).get(KIND_FIELD)
        if marked in ("request", "output"):
            return marked
        return "output" if looks_like_output(message.text) else "request"
    return "system" if message.role == "system" else "reply" if message.role == "assistant" else "output"


def ending_of(message: Message, kind: Kind) -> Ending:
    if kind == "reply":
        return "text" if all(isinstance(part, Text) for part in message.parts) else "items"
    return "output" if kind == "output" or message.results else ""


def opens_group(before: Ending, message: Message, kind: Kind) -> bool:
    """Whether a cut may fall before the message. Responses items and Anthropic blocks may be pieces of one reply."""
    if message.results or message.role == "tool":
        return before not in ("items", "output") and not (before == "text" and message.format == "responses")
    if kind == "output":
        return before not in ("text", "items")
    if kind == "reply" and message.format == "responses":
        return not (before == "items" or (before == "text" and ending_of(message, kind) == "items"))
    if kind == "reply" and message.format == "anthropic" and before == "items":
        return not message.calls and any(isinstance(part, Reasoning) for part in message.parts)
    return True


def same_message(one: Raw, other: Raw) -> bool:
    """Equal as JSON, but for nulls, cache marks and `created_at`."""
    return one == other or _essence(one, True) == _essence(other, True)


def _essence(value: Any, top: bool = False, marks: bool = True) -> Any:
    if isinstance(value, list):
        return [_essence(item, marks=marks) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _essence(item, marks=marks and key in _BLOCK_KEYS)
        for key, item in value.items()
        if item is not None and not (marks and key == "cache_control") and not (top and key == "created_at")
    }
