"""What an audit found wrong with a memory, and how to put it right. This is a stored format."""

from typing import Literal

from msgspec import Struct

from foldline_core.memory.snapshot import Fact, Note, Pin


class Finding(Struct, frozen=True, omit_defaults=True):
    """One fault in a memory. Its repair removes the `remove_*` entries and then adds the `add_*` ones."""

    kind: Literal["missing", "contradicted", "unsupported"]
    serious: bool
    text: str
    """A description of the fault, for people to read."""
    seq: int
    remove_note: Note | None = None
    remove_fact: Fact | None = None
    remove_pin: Pin | None = None
    add_note: Note | None = None
    add_fact: Fact | None = None
    add_pin: Pin | None = None
