"""Reading the records of an export, which may be damaged or forged."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from foldline_core.errors import InvalidError
from foldline_core.limits import SEQ
from foldline_core.transfer.records import FORMAT_VERSION, MARK, End, ErasureRecord, Record

YEARS = range(1970, 9000)
_TURN_FIELDS = ("seq", "first", "last", "at_seq", "through_seq", "seen_through", "topics_through", "audited_through")


def damaged(number: int, fault: object) -> InvalidError:
    """Return the error for a bad record."""
    text = str(fault).removesuffix(".")
    return InvalidError("bad_export", f"record {number}: {text}.", record=number, fault=text)


def is_header(value: Any) -> bool:
    return isinstance(value, dict) and MARK in value


def read_record(value: Any, number: int) -> Record:
    """Parse the record at this position in a file, counted from 1, with the checks that need no other record."""
    if is_header(value) != (number == 1):
        raise damaged(number, f"a file holds one session, and only its first record has `{MARK}`")
    if number == 1 and value[MARK] not in range(1, FORMAT_VERSION + 1):
        raise damaged(number, f"this release reads exports up to format {FORMAT_VERSION}. Upgrade Foldline")
    try:
        record: Record = msgspec.convert(value, Record)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise damaged(number, str(error).replace("`$.", "`")) from None
    for name, field in _fields(record):
        out_of_range = field.year not in YEARS if isinstance(field, datetime) else not abs(field) <= SEQ
        if out_of_range:
            raise damaged(number, f"`{name}` is out of range")
    if isinstance(record, End) and record.records != number:
        raise damaged(number, f"the file had {record.records:,} records when it was written. Export it again")
    return record


def last_turn_named(record: Record) -> int:
    """Return the highest turn that must exist for the record to be stored."""
    if isinstance(record, ErasureRecord):
        return 0
    return max((int(field) for name, field in _fields(record) if name in _TURN_FIELDS), default=0)


def _fields(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the name and value of each number and time in a record, at any depth. Users' messages are skipped."""
    if isinstance(value, Struct):
        for field in value.__struct_fields__:
            yield from _fields(getattr(value, field), field)
    elif isinstance(value, tuple):
        for item in value:
            yield from _fields(item, name)
    elif isinstance(value, int | float | datetime):
        yield name, value
