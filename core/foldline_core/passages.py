"""The strong tier's record of the raw turns. Archives and audits both draw on it, so each turn is read once."""

from collections.abc import Iterable

from msgspec import Struct

from foldline_core.memory.snapshot import Note


class Passage(Struct, frozen=True, omit_defaults=True):
    """The notes on turns `first` to `last`, which lie within one topic. This is a stored format."""

    first: int
    last: int
    title: str = ""
    notes: tuple[Note, ...] = ()
    replaced: tuple[Note, ...] = ()
    """Notes of earlier passages that these turns settled or corrected."""


def standing(passages: Iterable[Passage]) -> list[Note]:
    """The notes of consecutive passages, less those that a later one replaced."""
    notes: dict[Note, None] = {}
    for passage in passages:
        for note in passage.replaced:
            notes.pop(note, None)
        notes.update(dict.fromkeys(passage.notes))
    return sorted(notes, key=lambda note: note.seq)
