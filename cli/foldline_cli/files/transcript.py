"""Reads conversations from a file, and splits them into batches to post."""

from collections.abc import Iterable, Iterator
from typing import Any, get_args

import msgspec

from foldline_cli.errors import CommandError
from foldline_cli.files.json_files import JsonFile, encode
from foldline_cli.files.sources import SOURCES
from foldline_cli.files.sources.source import Transcript, dated
from foldline_core.limits import MESSAGES_PER_POST
from foldline_core.messages.view import Format

# This is far below the API's limit, so that the progress bar moves and each transaction is short.
BATCH_BYTES = 4_000_000
KEYS_SHOWN = 6

_FORMATS: dict[str, Format] = {format: format for format in get_args(Format)}
_HISTORY_KEYS = ("messages", "input", "contents", "history")
_SYSTEM_KEYS = ("system", "instructions", "systemInstruction", "system_instruction")
# Every message of every format has one of these, unless it is a Responses item that only a provider reads.
_MESSAGE_KEYS = ("role", "parts", "data", "call_id")
_SHAPES = (
    'Foldline reads a JSON list of messages, an object with "messages", JSON Lines with one message a line, '
    f"{', '.join(source.name for source in SOURCES)}, and its own export"
)


def records(file: JsonFile) -> Iterator[tuple[int, Any]]:
    """Yield each record with its line number. The items of a list count as records."""
    return ((line, record) for line, value in file for record in (value if isinstance(value, list) else [value]))


def parse(file: JsonFile, format: Format | None = None) -> list[Transcript]:
    """Return the conversations in a file of any kind. There is at least one, and none is empty.

    `format` applies to plain messages. Another program's export or log is always read as what it is.
    """
    found = [record for _, record in records(file)]
    for source in SOURCES:
        if any(isinstance(record, dict) and source.recognizes(record) for record in found):
            try:
                transcripts = [transcript for transcript in source.read(found) if transcript.messages]
            except msgspec.ValidationError as error:
                raise CommandError(f"{file.name} looks like {source.name}, but cannot be read: {error}.") from error
            if not transcripts:
                raise CommandError(f"{file.name} looks like {source.name}, but holds no messages.")
            return transcripts
    asked = {"format": format} if format else {}
    return [transcript_of(fields | asked, where) for where, fields in conversations(file)]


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
        return any(key in value for key in _HISTORY_KEYS) and not ("role" in value or "type" in value)
    return isinstance(value, list)


def _as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {"messages": value}


def transcript_of(fields: dict[str, Any], where: str) -> Transcript:
    """Read one conversation's fields. The messages themselves are validated later, by the API."""
    from foldline_core.messages.validation import evident_format

    messages = next((fields[key] for key in _HISTORY_KEYS if key in fields), None)
    if not isinstance(messages, list) or not messages:
        raise CommandError(f"{where} holds no messages. {_SHAPES}.")
    objects = [message for message in messages if isinstance(message, dict)]
    if not any(key in message for message in objects for key in _MESSAGE_KEYS):
        keys = ", ".join(repr(key[:40]) for key in list(objects[0])[:KEYS_SHOWN]) if objects else ""
        looks = f"JSON objects with the keys {keys}" if keys else "plain JSON values"
        raise CommandError(f"{where} holds no messages, but {looks}. {_SHAPES}.")
    name = str(fields.get("format") or "").strip().lower()
    if name and name not in _FORMATS:
        raise CommandError(f"{where}: there is no format {name!r}. Use one of {', '.join(_FORMATS)}.")
    system = next(filter(None, map(fields.get, _SYSTEM_KEYS)), None)
    return Transcript(list(map(_with_time, messages)), system, _FORMATS.get(name) or evident_format(objects))


def _with_time(message: Any) -> Any:
    """Give a message of the AI SDK the time that it has under another name."""
    if not isinstance(message, dict) or "created_at" in message:
        return message
    holder = message["metadata"] if isinstance(message.get("metadata"), dict) else {}
    return dated(message, message.get("createdAt") or holder.get("createdAt"))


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
