"""The topic titles that the strong tier gives during audits, which the archive job later applies."""

from msgspec import Struct

from foldline_core.memory.snapshot import LOCAL, Note


class AuditedSpan(Struct, frozen=True, omit_defaults=True):
    """The audited turns `first` to `last`, with a title if a topic may start at `first`. This is a stored format."""

    first: int
    last: int
    title: str = ""
    # Only an earlier release wrote these two. They remain so that an old span reads back as it was stored.
    notes: tuple[Note, ...] = ()
    replaced: tuple[Note, ...] = ()
    author: str = LOCAL
