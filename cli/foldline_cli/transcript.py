"""A conversation in a file, and the requests that post it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from foldline_cli.errors import CommandError
from foldline_core.limits import MESSAGES_PER_POST

# Well under what a request may hold, so that progress shows and each transaction is short.
BATCH_BYTES = 4_000_000

_SHAPES = 'a JSON list of messages, an object with "messages", or JSON Lines with one message a line'
_NOT_SPACE = re.compile(r"\S")


@dataclass(frozen=True)
class Transcript:
    messages: list[Any]
    system: Any = None
    format: str | None = None


@dataclass(frozen=True)
class Batch:
    start: int
    size: int
    body: bytes


def parse(data: bytes, name: str) -> Transcript:
    """Checks the file's shape only: the API judges the messages."""
    try:
        values = list(_values(data.decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        raise CommandError(f"{name} is not UTF-8 (at byte {error.start}). Save it as UTF-8.") from error
    except json.JSONDecodeError as error:
        raise CommandError(
            f"{name} is not JSON at line {error.lineno}, column {error.colno}: {error.msg}. "
            f"It must be {_SHAPES}, in UTF-8."
        ) from error
    except (RecursionError, ValueError) as error:
        raise CommandError(f"{name} cannot be read: {error}.") from error
    conversations = sum(map(_is_conversation, values))
    if conversations and len(values) > 1:
        raise CommandError(f"{name} holds more than one conversation. Import each into a session of its own.")
    whole = values[0] if conversations else values
    fields: dict[str, Any] = whole if isinstance(whole, dict) else {"messages": whole}
    messages = fields.get("messages", fields.get("input"))
    if not isinstance(messages, list) or not messages:
        raise CommandError(f"{name} holds no messages. It must be {_SHAPES}.")
    return Transcript(messages, fields.get("system") or fields.get("instructions"), fields.get("format"))


def _values(text: str) -> Iterator[Any]:
    decoder, position = json.JSONDecoder(), 0
    while start := _NOT_SPACE.search(text, position):
        value, position = decoder.raw_decode(text, start.start())
        yield value


def _is_conversation(value: Any) -> bool:
    if isinstance(value, dict):
        return ("messages" in value or "input" in value) and not ("role" in value or "type" in value)
    return isinstance(value, list)


def batches(transcript: Transcript, format: str) -> Iterator[Batch]:
    """Each names the number of its first message, which makes it safe to send again."""
    start, size = 1, 0
    waiting: list[bytes] = []

    def batch() -> Batch:
        fields: dict[str, Any] = {"format": format, "start": start}
        if start == 1 and transcript.system:
            fields["system"] = transcript.system
        return Batch(start, len(waiting), b'%s,"messages":[%s]}' % (_encode(fields)[:-1], b",".join(waiting)))

    for message in map(_encode, transcript.messages):
        if waiting and (len(waiting) == MESSAGES_PER_POST or size + len(message) > BATCH_BYTES):
            yield batch()
            start, size, waiting = start + len(waiting), 0, []
        waiting.append(message)
        size += len(message)
    yield batch()


def _encode(value: Any) -> bytes:
    # Half an emoji has no UTF-8, and this handler writes it as JSON's own escape.
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")
