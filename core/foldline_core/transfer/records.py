"""The records of an export file, one on each line.

Every later release must be able to read this format. A change that an older release would misread needs a new
`FORMAT_VERSION`, and the versions before it must stay readable.
"""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from foldline_core.limits import ID_CHARS, PIN_CHARS, SEQ
from foldline_core.memory.audited_spans import AuditedSpan
from foldline_core.memory.corrections import Correction
from foldline_core.memory.findings import Finding
from foldline_core.memory.snapshot import Fact, Memory
from foldline_core.messages.view import Format

FORMAT_VERSION = 2
"""Format 2 adds corrections, erasures, and the fields of quotations and calls. Format 1 is read as it is."""
MARK = "foldline_export"
"""The field of the first record that tells an export from any other file, and holds the format's version."""


Number = Annotated[int, Meta(ge=1, le=SEQ)]
Count = Annotated[int, Meta(ge=0, le=SEQ)]
Moment = Annotated[datetime, Meta(tz=True)]
Plain = Annotated[str, Meta(pattern=r"^[^\x00]*$")]
Name = Annotated[Plain, Meta(min_length=1, max_length=ID_CHARS)]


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
    """If this is set, the record is not a pin, but the removal of the workers' pin with this id."""


class CorrectionRecord(_Record, frozen=True, tag="correction"):
    item: Name
    correction: Correction


class ErasureRecord(_Record, frozen=True, tag="erasure"):
    """The fingerprint of an erased message. Its turn may be beyond the last, since it outlives a rewind."""

    seq: Count
    fingerprint: Name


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


class AuditedSpanRecord(_Record, frozen=True, tag="passage"):
    """The strong tier's notes on a span of turns that it audited."""

    span: AuditedSpan = field(name="passage")


class StopgapRecord(_Record, frozen=True, tag="stopgap"):
    """Turns that a model has yet to read. Only format 1 has these: a memory now holds this as `unread_from`."""

    first: Number
    last: Number


class End(_Record, frozen=True, tag="end"):
    records: Number
    """The number of records in the file, including this one."""
    topics_through: Count
    audited_through: Count


Derived = (
    PromptRecord
    | PinRecord
    | CorrectionRecord
    | ErasureRecord
    | TopicRecord
    | VersionRecord
    | AuditRecord
    | AuditedSpanRecord
)
Record = Header | TurnRecord | Derived | StopgapRecord | End
