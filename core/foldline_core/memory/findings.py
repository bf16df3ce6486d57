"""What an audit found wrong with a memory, and how to put it right. This is a stored format."""

from typing import Literal

from msgspec import Struct

from foldline_core.memory.snapshot import Fact, Note, Pin


class Finding(Struct, frozen=True, omit_defaults=True):
    """A repair takes out what `remove_*` name, then puts in what `add_*` name."""

    kind: Literal["missing", "contradicted", "unsupported"]
    serious: bool
    text: str
    """What is wrong, in words."""
    seq: int
    remove_note: Note | None = None
    remove_fact: Fact | None = None
    remove_pin: Pin | None = None
    add_note: Note | None = None
    add_fact: Fact | None = None
    add_pin: Pin | None = None
