"""Reads conversations from a file, and splits them into batches to post."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, get_args

from foldline_cli.errors import CommandError
from foldline_cli.files.json_files import JsonFile, encode
from foldline_core.limits import MESSAGES_PER_POST
from foldline_core.messages.view import Format

# This is far below the API's limit, so that the progress bar moves and each transaction is short.
BATCH_BYTES = 4_000_000

_FORMATS: dict[str, Format] = {format: format for format in get_args(Format)}
_SHAPES = 'a JSON list of messages, an object with "messages", or JSON Lines with one message a line'


@dataclass(frozen=True)
class Transcript:
    messages: list[Any]
    system: Any = None
    format: Format | None = None


def conversations(file: JsonFile) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each conversation in the file as an object, after a description of its place for error messages."""
    values = list(file)
    if not any(_is_conversation(value) for _, value in values):
        yield file.name, {"messages": [value for _, value in values]}
        return
    for line, value in values:
        where = file.name if len(values) == 1 else f"{file.name}, line {line}"
        if isinstance(value, list) and value and all(map(_is_conversation, value)):
            yield from ((f"{where}, item {number}", _as_object(item)) for number, item in enumerate(value, 1))
        else:
            yield where, _as_object(value)


def _is_conversation(value: Any) -> bool:
    if isinstance(value, dict):
        return ("messages" in value or "input" in value) and not ("role" in value or "type" in value)
    return isinstance(value, list)


def _as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {"messages": value}


def transcript_of(fields: dict[str, Any], where: str) -> Transcript:
    """Read one conversation's fields. The messages themselves are validated later, by the API."""
    messages = fields.get("messages", fields.get("input"))
    if not isinstance(messages, list) or not messages:
        raise CommandError(f"{where} holds no messages. A conversation is {_SHAPES}.")
    name = str(fields.get("format") or "").strip().lower()
    if name and name not in _FORMATS:
        raise CommandError(f"{where}: there is no format {name!r}. Use one of {', '.join(_FORMATS)}.")
    return Transcript(messages, fields.get("system") or fields.get("instructions"), _FORMATS.get(name))


def parse(file: JsonFile) -> Transcript:
    (where, fields), *others = conversations(file)
    if others:
        raise CommandError(f"{file.name} holds more than one conversation. Import each into a session of its own.")
    return transcript_of(fields, where)


def batches(values: Iterable[Any]) -> Iterator[tuple[int, list[Any]]]:
    """Split values into batches that each fit one request.

    Yields each batch after its first value's number, counted from 1.
    """
    start, size = 1, 0
    waiting: list[Any] = []
    for value in values:
        length = len(encode(value))
        if waiting and (len(waiting) == MESSAGES_PER_POST or size + length > BATCH_BYTES):
            yield start, waiting
            start, size, waiting = start + len(waiting), 0, []
        waiting.append(value)
        size += length
    if waiting:
        yield start, waiting
