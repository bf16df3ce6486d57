"""Removes a value from a memory at the user's request. The stored turns stay as they were posted."""

from collections.abc import Collection, Iterable
from typing import TypeVar

from msgspec.structs import replace

from foldline_core.language.echoes import Fingerprint, fingerprint, mask_echoes
from foldline_core.memory.snapshot import Fact, Goal, Memory, Note, Pin
from foldline_worker.summarizers.releases import release
from foldline_worker.summarizers.revising import with_notes

T = TypeVar("T", Note, Goal)


def forget(memory: Memory, values: Collection[str]) -> Memory:
    """Mask the values throughout the memory, and drop the pins and facts that contain one.

    Their fingerprints are kept, so that they are masked in later turns too, as secrets are.
    """
    if not values:
        return memory
    fingerprints = [fingerprint(value) for value in sorted(values)]

    def masked(entry: T) -> T:
        return replace(entry, text=mask_echoes(entry.text, fingerprints))

    gone: list[Pin] = [pin for pin in memory.pins if mask_echoes(pin.text, fingerprints) != pin.text]
    memory = with_notes(release(memory, (pin.seq for pin in gone)), masked)
    return replace(
        memory,
        goal=memory.goal and masked(memory.goal),
        subgoal=memory.subgoal and masked(memory.subgoal),
        former_goals=tuple(map(masked, memory.former_goals)),
        pins=tuple(pin for pin in memory.pins if pin not in gone),
        topics=tuple(replace(topic, title=mask_echoes(topic.title, fingerprints)) for topic in memory.topics),
        facts=tuple(fact for fact in memory.facts if not _contains_any(fact, fingerprints)),
        forgotten=tuple(dict.fromkeys([*memory.forgotten, *fingerprints])),
        withheld_through=max(memory.withheld_through, memory.through_seq),
    )


def facts_telling(facts: Iterable[Fact], values: Iterable[str]) -> list[Fact]:
    """Return the facts that contain any of these values."""
    fingerprints = [fingerprint(value) for value in values]
    return [fact for fact in facts if _contains_any(fact, fingerprints)]


def _contains_any(fact: Fact, fingerprints: list[Fingerprint]) -> bool:
    said = f"{fact.owner} {fact.value} {fact.sentence}"
    return mask_echoes(said, fingerprints) != said
