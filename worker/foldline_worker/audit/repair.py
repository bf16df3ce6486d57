"""Applies an audit's findings to a memory."""

from collections.abc import Sequence

from msgspec.structs import replace

from foldline_core.memory.findings import Finding
from foldline_core.memory.snapshot import LASTING_SECTIONS, Memory, Note
from foldline_worker.summarizers.facts import merge_facts


def repair(memory: Memory, findings: Sequence[Finding]) -> Memory:
    """A note goes back into the topic of its turn. `bound` cuts the result to size."""
    gone = {entry for f in findings for entry in (f.remove_note, f.remove_fact, f.remove_pin) if entry}
    pins = {pin.id: pin for pin in memory.pins if pin not in gone}
    pins |= {f.add_pin.id: f.add_pin for f in findings if f.add_pin}
    held = {_identity(note) for note in memory.notes if note not in gone}
    added = {_identity(n): n for f in findings if (n := f.add_note) and _identity(n) not in held}.values()

    def notes(kept: Sequence[Note], new: Sequence[Note]) -> tuple[Note, ...]:
        return tuple(sorted([*(note for note in kept if note not in gone), *new], key=lambda note: note.key))

    topics, working = [], list(added)
    for topic in memory.topics:
        own = [n for n in working if topic.first <= n.seq <= topic.last and n.section not in LASTING_SECTIONS]
        working = [note for note in working if note not in own]
        topics.append(replace(topic, notes=notes(topic.notes, own)) if own or gone & set(topic.notes) else topic)
    memory = replace(
        memory,
        pins=tuple(sorted(pins.values(), key=lambda pin: pin.seq)),
        topics=tuple(topics),
        working=notes(memory.working, working),
        facts=tuple(fact for fact in memory.facts if fact not in gone),
    )
    return merge_facts(memory, filter(None, (finding.add_fact for finding in findings)))


def _identity(note: Note) -> tuple[int, int | str]:
    return note.seq, note.part or note.text
