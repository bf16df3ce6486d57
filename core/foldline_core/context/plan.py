"""The types of a fold's inputs and of the fold itself. `Fold` is stored, so later releases must be able to read it."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from foldline_core.memory.corrections import Correction
from foldline_core.memory.snapshot import LOCAL, Memory
from foldline_core.messages.turns import Turn
from foldline_core.messages.view import Format, Message, Raw

Fate = Literal["verbatim", "digested", "summarized", "omitted"]


class Prompt(Struct, frozen=True):
    """The session's system prompt."""

    messages: tuple[Message, ...] = ()
    tokens: int = 0
    turns: int = 0
    """How many leading turns were posted as the prompt."""
    stands_for_turns: bool = True
    """Whether the prompt is those turns. It is false once a `system` field has replaced them."""
    since: int = 0
    """The session's newest turn when this prompt replaced another or a turn was erased, whichever was later, or 0."""
    queried_at: int = 0
    """The session's newest turn when a read last recalled for a query, or 0."""


class CallerPin(Struct, frozen=True):
    id: str
    text: str
    key: str | None = None
    seq: int | None = None
    """The turn's number, if the pin was posted as a message."""


class Pins(Struct, frozen=True):
    kept: tuple[CallerPin, ...] = ()
    dismissed: frozenset[str] = frozenset()
    """The ids of the workers' pins that the caller deleted."""


class Material(Struct, frozen=True):
    """Everything that a new fold may draw on. Its size depends on the budget, and not on the history's length."""

    prompt: Prompt
    last_seq: int
    recent: Sequence[Turn]
    """The newest turns, in whole groups and with no gap, up to `last_seq`."""
    earlier: Sequence[Turn] = ()
    """Selected turns from before `recent`: the first requests, the latest request and the latest system messages."""
    version: int = 0
    memory: Memory = Memory()
    pins: Pins = Pins()
    corrections: Sequence[Correction] = ()
    anchors: Sequence[str] = ()
    kept_from: int = 0
    """The first turn of the rounds that the policy wants verbatim."""
    marks: frozenset[int] = frozenset()
    """The checksums of the memory's lines in the reader's previous fold, which the new fold extends if it can."""
    lasting: frozenset[int] = frozenset()
    """The turns that hold a provider's state. They are among the loaded turns, with their groups."""
    opening: frozenset[int] = frozenset()
    """The turns before the first reply, if the policy keeps them. They are loaded too."""
    has_more_media: bool = False
    """Whether some turns were loaded clipped because of their bytes."""

    @property
    def corrected_turns(self) -> frozenset[int]:
        return corrected_turns(self.corrections)


def corrected_turns(corrections: Sequence[Correction]) -> frozenset[int]:
    """Return the turns whose own words a correction overrides. Serving them as posted would bring those words back."""
    quoted = (each.item.note for each in corrections if each.item.origin != "heading")
    return frozenset(note.seq for note in quoted if note.author == LOCAL)


class Kept(Struct, frozen=True, tag=True):
    """Turns served as they were posted."""

    first: int
    last: int


class Shortened(Struct, frozen=True, tag=True):
    """A turn that is served in this shortened form."""

    seq: int
    format: Format
    raw: Raw
    tokens: int


class Bridge(Struct, frozen=True, tag=True):
    """One line of text that is served in place of a run of tool calls and their results."""

    first: int
    last: int
    text: str
    tokens: int


Item = Kept | Shortened | Bridge


class Fold(Struct, frozen=True, omit_defaults=True):
    """The fixed start of a reader's contexts.

    It covers the turns up to `at_seq`, and lasts while the later turns fit behind it.
    """

    at_seq: int
    items: tuple[Item, ...]
    memory: str = ""
    memory_tokens: int = 0
    version: int = 0
    through_seq: int = 0
    """A turn that is in no item counts as summarized up to this one, and as omitted after it."""
    gap: int = 0
    """The first turn that is omitted because no version covers it yet, or 0."""
    whole: bool = False
    """Whether the fold is simply the history, unchanged."""
    marks: tuple[int, ...] = ()
    """A checksum of each line of the memory that it serves."""
    corrected: tuple[int, ...] = ()
    """The turns whose words the caller has corrected, which are not to be recalled."""
    after_inserts: bool = False
    """Whether the fold has, or follows one that had, an insert. Even a whole history then has another prefix."""

    def verbatim_seqs(self) -> list[int]:
        return [seq for item in self.items if isinstance(item, Kept) for seq in range(item.first, item.last + 1)]
