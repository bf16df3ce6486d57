"""An exported session: one record a line. This is a stored format, which every later release must open.

A change that an older release would misread takes a new `FORMAT_VERSION`. The version before stays readable.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from foldline_core.errors import InvalidError
from foldline_core.limits import ID_CHARS, PIN_CHARS, SEQ
from foldline_core.memory.findings import Finding
from foldline_core.memory.snapshot import Fact, Memory
from foldline_core.messages import Format
from foldline_core.passages import Passage

FORMAT_VERSION = 2
"""Format 2 adds the fields of quotations and calls to a memory's notes. A file of format 1 is read as it is."""
MARK = "foldline_export"
"""The field of the first record that tells an export from any other file, and holds the format's version."""
YEARS = range(1970, 9000)

Number = Annotated[int, Meta(ge=1, le=SEQ)]
Count = Annotated[int, Meta(ge=0, le=SEQ)]
Moment = Annotated[datetime, Meta(tz=True)]
Plain = Annotated[str, Meta(pattern=r"^[^\x00]*$")]
Name = Annotated[Plain, Meta(min_length=1, max_length=ID_CHARS)]

_TURN_FIELDS = ("seq", "first", "last", "at_seq", "through_seq", "seen_through", "topics_through", "audited_through")


class _Record(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, tag_field="type"):
    pass


class Header(_Record, frozen=True, tag="session"):
    foldline_export: int
    id: str
    created_at: Moment
    policy: dict[str, Any]
    """Only the fields that the caller set."""
    format: Format | None = None


class TurnRecord(_Record, frozen=True, tag="turn"):
    seq: Number
    format: Format
    posted_at: Moment
    message: dict[str, Any]


class PromptRecord(_Record, frozen=True, tag="prompt"):
    at_seq: Count
    format: Format
    reposted: bool
    messages: list[dict[str, Any]]


class PinRecord(_Record, frozen=True, tag="pin"):
    number: Number
    text: Annotated[str, Meta(max_length=PIN_CHARS)]
    at_seq: Count
    key: Name | None = None
    seq: Number | None = None
    removed: bool = False
    dismisses: Name | None = None
    """Not a pin, but the removal of this pin of the workers."""


class TopicRecord(_Record, frozen=True, tag="topic"):
    first: Number
    title: Plain
    probability: float
    starts: bool
    doubtful: bool
    seen_through: Count


class VersionRecord(_Record, frozen=True, tag="version"):
    number: Number
    parent: Count
    made_from: Count
    kind: Literal["incremental", "archive", "repair", "redo"]
    status: Literal["active", "held", "superseded", "rejected"]
    from_seq: Count
    through_seq: Count
    at_seq: Count
    author: Plain
    created_at: Moment
    text: str
    memory: Memory
    input_tokens: Count = 0
    output_tokens: Count = 0
    reasons: tuple[str, ...] = ()
    learned: tuple[Fact, ...] = ()
    retracted: tuple[Fact, ...] = ()


class AuditRecord(_Record, frozen=True, tag="audit"):
    number: Number
    from_seq: Count
    through_seq: Count
    version: Count
    author: Plain
    created_at: Moment
    repair: Count = 0
    compared_through: Count = 0
    input_tokens: Count = 0
    output_tokens: Count = 0
    findings: tuple[Finding, ...] = ()


class PassageRecord(_Record, frozen=True, tag="passage"):
    """What the strong tier noted of some turns."""

    passage: Passage


class StopgapRecord(_Record, frozen=True, tag="stopgap"):
    """Turns that the local tier folded while no model answered, and that a model has yet to read."""

    first: Number
    last: Number


class End(_Record, frozen=True, tag="end"):
    records: Number
    """How many there are in the file, this one included."""
    topics_through: Count
    audited_through: Count


Derived = PromptRecord | PinRecord | TopicRecord | VersionRecord | AuditRecord | PassageRecord | StopgapRecord
Record = Header | TurnRecord | Derived | End


def damaged(number: int, fault: object) -> InvalidError:
    return InvalidError("bad_export", f"record {number}: {str(fault).removesuffix('.')}.", record=number)


def is_header(value: Any) -> bool:
    return isinstance(value, dict) and MARK in value


def read_record(value: Any, number: int) -> Record:
    """The record with this place in a file, counted from 1, as far as it can be checked by itself."""
    if is_header(value) != (number == 1):
        raise damaged(number, f"a file holds one session, and only its first record has `{MARK}`")
    if number == 1 and value[MARK] not in range(1, FORMAT_VERSION + 1):
        raise damaged(number, f"this release reads exports up to format {FORMAT_VERSION}. Upgrade Foldline")
    try:
        record: Record = msgspec.convert(value, Record)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise damaged(number, str(error).replace("`$.", "`")) from None
    for name, field in _fields(record):
        wild = field.year not in YEARS if isinstance(field, datetime) else not abs(field) <= SEQ
        if wild:
            raise damaged(number, f"`{name}` is out of range")
    if isinstance(record, End) and record.records != number:
        raise damaged(number, f"the file had {record.records:,} records when it was written. Export it again")
    return record


def last_turn_named(record: Record) -> int:
    return max((int(field) for name, field in _fields(record) if name in _TURN_FIELDS), default=0)


def _fields(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """The numbers and times in a record, at any depth, but for those in the user's own messages."""
    if isinstance(value, Struct):
        for field in value.__struct_fields__:
            yield from _fields(getattr(value, field), field)
    elif isinstance(value, tuple):
        for item in value:
            yield from _fields(item, name)
    elif isinstance(value, int | float | datetime):
        yield name, value
