"""Adds, removes and changes the entries of a memory, in whichever topic they are kept."""

from collections.abc import Callable, Container, Iterable

from msgspec.structs import replace

from foldline_core.memory.snapshot import LASTING_SECTIONS, Memory, Note, Pin


def revised(memory: Memory, gone: Container[object], notes: Iterable[Note], pins: Iterable[Pin] = ()) -> Memory:
    """Return the memory without the entries in `gone`, and with these notes and pins.

    A new note goes into the topic of its turn, unless it is a duplicate, or a preference or open task, which stays in
    the open topic. The result may exceed the ceiling until `archives.bound` is applied.
    """
    held = {_identity(note) for note in memory.notes if note not in gone}
    working = list({_identity(note): note for note in notes if _identity(note) not in held}.values())

    def joined(kept: Iterable[Note], new: Iterable[Note]) -> tuple[Note, ...]:
        return tuple(sorted([*(note for note in kept if note not in gone), *new], key=lambda note: note.key))

    topics = []
    for topic in memory.topics:
        own = [n for n in working if topic.first <= n.seq <= topic.last and n.section not in LASTING_SECTIONS]
        working = [note for note in working if note not in own]
        topics.append(replace(topic, notes=joined(topic.notes, own)))
    by_id = {pin.id: pin for pin in (*(pin for pin in memory.pins if pin not in gone), *pins)}
    return replace(
        memory,
        pins=tuple(sorted(by_id.values(), key=lambda pin: pin.seq)),
        topics=tuple(topics),
        working=joined(memory.working, working),
        facts=tuple(fact for fact in memory.facts if fact not in gone),
    )


def with_notes(memory: Memory, change: Callable[[Note], Note]) -> Memory:
    """Return the memory with `change` applied to every note."""
    topics = tuple(replace(topic, notes=tuple(map(change, topic.notes))) for topic in memory.topics)
    return replace(memory, topics=topics, working=tuple(map(change, memory.working)))


def _identity(note: Note) -> object:
    """Return what makes two notes duplicates: the key for a note made by code, and the text for a model's."""
    return note.key if note.part else note.text
