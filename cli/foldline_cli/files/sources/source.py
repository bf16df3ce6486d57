"""What every kind of file is read into."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from foldline_core.messages.view import Format, Raw

MILLISECONDS_FROM = 1e11
"""A Unix time above this is in milliseconds. In seconds, it would be after the year 5000."""


@dataclass(frozen=True)
class Transcript:
    messages: list[Any]
    system: Any = None
    format: Format | None = None
    id: str = ""
    """The conversation's own id, if the file gives one."""
    parent: str = ""
    """For a sub-agent's conversation, the id of the one that started it."""


class Source(NamedTuple):
    name: str
    """What to call such a file, after "is" or "looks like"."""
    recognizes: Callable[[Raw], bool]
    """Whether a record shows that its file is of this kind."""
    read: Callable[[list[Any]], Iterable[Transcript]]
    """Reads all the records of a file. Raises msgspec.ValidationError if one has the wrong shape."""


def dated(message: Raw, time: object) -> Raw:
    """Give a message its time, from ISO 8601 text or a Unix time."""
    if isinstance(time, int | float) and 0 < time < 1_000 * MILLISECONDS_FROM:
        time = datetime.fromtimestamp(time / 1_000 if time > MILLISECONDS_FROM else time, UTC).isoformat()
    return message | {"created_at": time} if time and isinstance(time, str) else message


def lineage(last: str | None, parents: Mapping[str, str | None]) -> Iterator[str]:
    """Yield the ids on the path through a tree of messages, from `last` back to the root."""
    seen = set()
    while last in parents and last is not None and last not in seen:
        seen.add(last)
        yield last
        last = parents[last]
