"""What the strong tier's audits made of the topics, which archives draw on."""

from msgspec import Struct

from foldline_core.memory.snapshot import LOCAL, Note


class AuditedSpan(Struct, frozen=True, omit_defaults=True):
    """The audited turns `first` to `last`, with a title if a topic may start at `first`. This is a stored format."""

    first: int
    last: int
    title: str = ""
    notes: tuple[Note, ...] = ()
    replaced: tuple[Note, ...] = ()
    """An earlier release wrote these two. They are kept so that a passage reads back as it was stored."""
    author: str = LOCAL
