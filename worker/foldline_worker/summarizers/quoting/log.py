"""A mutable, indexed view of the quotations and call notes in a memory, used while new turns are added."""

from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile

from msgspec.structs import replace

from foldline_core.language.terms import key_terms
from foldline_core.memory.snapshot import QUOTATIONS, Key, Memory, Note, NoteKind


class Log:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self.notes = {note.key: note for note in sorted(memory.notes, key=lambda note: note.key) if note.part}
        """The notes by key, in turn order."""

    @cached_property
    def _by_term(self) -> dict[tuple[str, NoteKind], list[Key]]:
        index: dict[tuple[str, NoteKind], list[Key]] = {}
        for note in self.notes.values():
            for term in _index_terms(note):
                index.setdefault((term, note.kind), []).append(note.key)
        return index

    def add(self, note: Note) -> None:
        for term in _index_terms(note):
            self._by_term.setdefault((term, note.kind), []).append(note.key)
        self.notes[note.key] = note

    def replace(self, note: Note) -> None:
        """Replace the note that has this key. The new text may be shorter, but may not add terms."""
        for term in _index_terms(self.notes[note.key]) - _index_terms(note):
            self._by_term[term, note.kind].remove(note.key)
        self.notes[note.key] = note

    def remove(self, note: Note) -> None:
        for term in _index_terms(note):
            self._by_term[term, note.kind].remove(note.key)
        del self.notes[note.key]

    def holding(self, term: str, kind: NoteKind) -> list[Key]:
        """The quotations with this term, or the calls and details that are about it, oldest first."""
        return self._by_term.get((term, kind), [])

    def since(self, seq: int) -> list[Note]:
        return list(takewhile(lambda note: note.seq >= seq, self.newest_first()))[::-1]

    def turn_before(self, seq: int) -> list[Note]:
        """Return the notes of the turn before `seq`. A result has no notes of its own, so it gets its call's."""
        recent = [note for note in self.since(seq - 2) if note.seq < seq]
        calls = [note for note in recent if note.kind == "call"]
        return [note for note in recent if note.seq == seq - 1] or calls

    def newest_first(self) -> Iterator[Note]:
        return reversed(self.notes.values())

    def memory(self) -> Memory:
        """The memory with these notes in it: the old ones where they were, and the new ones in the open topic."""
        old = self._memory

        def current(notes: tuple[Note, ...]) -> tuple[Note, ...]:
            return tuple(self.notes[n.key] if n.part else n for n in notes if not n.part or n.key in self.notes)

        topics = tuple(replace(topic, notes=current(topic.notes)) for topic in old.topics)
        return replace(old, topics=topics, working=(*current(old.working), *self.since(old.through_seq + 1)))


def _index_terms(note: Note) -> frozenset[str]:
    return key_terms(note.text) if note.kind in QUOTATIONS else frozenset(note.about)
