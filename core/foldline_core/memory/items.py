"""The lines of a memory as the items that a caller lists, rewords and strikes."""

from typing import Literal, NamedTuple
from zlib import crc32

from msgspec import Struct

from foldline_core.memory.lines import lines_of
from foldline_core.memory.snapshot import CALLER, Fact, Goal, Memory, Note, Pin, Topic

Origin = Literal["note", "pin", "fact", "goal", "heading"]
_ORIGINS: dict[type, Origin] = {Note: "note", Pin: "pin", Fact: "fact", Goal: "goal", Topic: "heading"}


class Item(Struct, frozen=True):
    """One line as the workers wrote it. This is a stored format."""

    note: Note
    origin: Origin
    """The kind of entry in the memory that the line was made from."""

    @property
    def id(self) -> str:
        """An id that stays the same from version to version, and is never that of another text."""
        note = self.note
        return f"{note.seq}-{crc32(f'{note.part} {note.speaker} {note.text}'.encode()):08x}"

    @property
    def turns(self) -> tuple[int, ...]:
        return (*self.note.also, self.note.seq)


class Listed(NamedTuple):
    """A line as it is served now, under the id of the line that it started as."""

    id: str
    item: Item
    text: str
    author: str


def items_of(memory: Memory) -> list[Item]:
    """Return the lines that the workers wrote, in turn order, leaving out those that the caller reworded."""
    return [
        Item(line.note, _ORIGINS[type(line.source)])
        for line in lines_of(memory)
        if getattr(line.source, "author", "") != CALLER
    ]
