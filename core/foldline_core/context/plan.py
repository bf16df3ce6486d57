"""What a fold is made from, and what it is. `Fold` is a stored format."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from foldline_core.memory.snapshot import Memory
from foldline_core.messages.turns import Turn
from foldline_core.messages.view import Format, Message, Raw

Fate = Literal["verbatim", "digested", "summarized", "omitted"]


class Prompt(Struct, frozen=True):
    messages: tuple[Message, ...] = ()
    tokens: int = 0
    turns: int = 0
    """How many leading turns were posted as the prompt."""
    stands_for_turns: bool = True
    """False once a `system` field has put those turns aside."""
    since: int = 0
    """The newest turn when it replaced another."""


class CallerPin(Struct, frozen=True):
    id: str
    text: str
    key: str | None = None
    seq: int | None = None
    """The turn that it is, if it came as a message."""


class Pins(Struct, frozen=True):
    kept: tuple[CallerPin, ...] = ()
    dismissed: frozenset[str] = frozenset()
    """The workers' pins that the caller deleted."""


class Material(Struct, frozen=True):
    """All that a new fold may draw on. Its size follows the budget, not the history."""

    prompt: Prompt
    last_seq: int
    recent: Sequence[Turn]
    """Whole groups, with no gap, up to `last_seq`."""
    earlier: Sequence[Turn] = ()
    """From before those: the first requests, the latest request and the latest system messages."""
    version: int = 0
    memory: Memory = Memory()
    pins: Pins = Pins()
    anchors: Sequence[str] = ()
    kept_from: int = 0
    """The first turn of the rounds that the policy wants verbatim."""
    marks: frozenset[int] = frozenset()
    """Those of the reader's last fold, whose log this one extends if it can."""


class Kept(Struct, frozen=True, tag=True):
    """Turns served as they were posted."""

    first: int
    last: int


class Shortened(Struct, frozen=True, tag=True):
    seq: int
    format: Format
    raw: Raw
    tokens: int


class Bridge(Struct, frozen=True, tag=True):
    """One line in place of these turns."""

    first: int
    last: int
    text: str
    tokens: int


Item = Kept | Shortened | Bridge


class Fold(Struct, frozen=True, omit_defaults=True):
    """What contexts start with, from turn `at_seq` on, for as long as the turns after it fit behind it."""

    at_seq: int
    items: tuple[Item, ...]
    memory: str = ""
    memory_tokens: int = 0
    version: int = 0
    through_seq: int = 0
    """The turns up to here that no item holds are summarized; later ones are omitted."""
    gap: int = 0
    """The first turn omitted for want of a version that covers it."""
    whole: bool = False
    """It is the history, unchanged."""
    marks: tuple[int, ...] = ()
    """A checksum of each line of the memory that it serves."""

    def verbatim_seqs(self) -> list[int]:
        return [seq for item in self.items if isinstance(item, Kept) for seq in range(item.first, item.last + 1)]
