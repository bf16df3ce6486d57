"""The facts that a model found, and the notes of a model's that a newer value has made stale."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from foldline_core.language.secrets import scrub
from foldline_core.language.values import mentions
from foldline_core.memory.current import CurrentFacts
from foldline_core.memory.snapshot import Fact, Memory, Note, Topic
from foldline_worker.summarizers.releases import release


def merge_facts(memory: Memory, facts: Iterable[Fact]) -> Memory:
    """The current value wins."""
    cleaned = (replace(f, label=scrub(f.label), value=scrub(f.value), owner=scrub(f.owner)) for f in facts)
    new = sorted((fact for fact in cleaned if fact.value.strip()), key=lambda fact: fact.seq)
    if not new:
        return memory
    current = CurrentFacts(memory.facts)
    for fact in new:
        current.add(fact)
    return replace(
        release(memory, (), superseded=(old.seq for old, _ in current.displaced)),
        facts=current.facts(),
        topics=tuple(_updated(topic, current.displaced) for topic in memory.topics),
        working=still_true(memory.working, current.displaced),
    )


def _updated(topic: Topic, displaced: Sequence[tuple[Fact, Fact]]) -> Topic:
    stale = (old.value for old, new in displaced if topic.first <= old.seq <= topic.last and not new.done)
    return replace(topic, title=blanked(topic.title, stale), notes=still_true(topic.notes, displaced))


def blanked(title: str, stale: Iterable[str]) -> str:
    """A title outlives the values in it, and must not go on giving one that was corrected."""
    for value in stale:
        if mentions(title, value):
            title = title.replace(value, "…")
    return title


def still_true(notes: Iterable[Note], displaced: Iterable[tuple[Fact, Fact]]) -> tuple[Note, ...]:
    """Without the notes that gave a value which has since been superseded. A quotation stays true of its turn."""
    stale: dict[int, list[tuple[str, str]]] = {}
    for old, new in displaced:
        if old.seq < new.seq:
            stale.setdefault(old.seq, []).append((old.value, "\0" if new.done else new.value))
    return tuple(
        note
        for note in notes
        if note.part
        or note.section == "done"
        or not any(mentions(note.text, old) and new not in note.text for old, new in stale.get(note.seq, ()))
    )
