"""Takes a value out of a memory at the user's wish. The stored turns stay as they were posted."""

from collections.abc import Collection, Iterable
from typing import TypeVar

from msgspec.structs import replace

from foldline_core.language.echoes import Fingerprint, fingerprint, mask_echoes
from foldline_core.memory.snapshot import Fact, Goal, Memory, Note, Pin
from foldline_worker.summarizers.releases import release
from foldline_worker.summarizers.revising import with_notes

T = TypeVar("T", Note, Goal)


def forget(memory: Memory, values: Collection[str]) -> Memory:
    """From then on each value is masked wherever it comes up, as a secret is."""
    if not values:
        return memory
    prints = [fingerprint(value) for value in sorted(values)]

    def masked(entry: T) -> T:
        return replace(entry, text=mask_echoes(entry.text, prints))

    gone: list[Pin] = [pin for pin in memory.pins if mask_echoes(pin.text, prints) != pin.text]
    memory = with_notes(release(memory, (pin.seq for pin in gone)), masked)
    return replace(
        memory,
        goal=memory.goal and masked(memory.goal),
        subgoal=memory.subgoal and masked(memory.subgoal),
        former_goals=tuple(map(masked, memory.former_goals)),
        pins=tuple(pin for pin in memory.pins if pin not in gone),
        topics=tuple(replace(topic, title=mask_echoes(topic.title, prints)) for topic in memory.topics),
        facts=tuple(fact for fact in memory.facts if not _tells(fact, prints)),
        forgotten=tuple(dict.fromkeys([*memory.forgotten, *prints])),
        withheld_through=max(memory.withheld_through, memory.through_seq),
    )


def facts_telling(facts: Iterable[Fact], values: Iterable[str]) -> list[Fact]:
    prints = [fingerprint(value) for value in values]
    return [fact for fact in facts if _tells(fact, prints)]


def _tells(fact: Fact, prints: list[Fingerprint]) -> bool:
    said = f"{fact.owner} {fact.value} {fact.sentence}"
    return mask_echoes(said, prints) != said
