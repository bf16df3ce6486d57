"""The changes that a model's answer makes to a memory.

They are kept apart from the memory that the model saw, because a newer version may be published during the call.
"""

from dataclasses import dataclass, field

from msgspec.structs import replace

from foldline_core.memory.lines import is_quoted_in
from foldline_core.memory.snapshot import Fact, Goal, Memory, Note, Pin
from foldline_worker.summarizers.facts import merge_facts
from foldline_worker.summarizers.model.entries import Entry
from foldline_worker.summarizers.model.forgetting import forget
from foldline_worker.summarizers.quoting.goals import promoted
from foldline_worker.summarizers.releases import release
from foldline_worker.summarizers.revising import revised, with_notes


@dataclass
class Edit:
    """The items of one answer that passed their checks."""

    notes: list[Note] = field(default_factory=list)
    removed: dict[Entry, int] = field(default_factory=dict)
    """Each entry to remove, with the turn that ended it."""
    facts: list[Fact] = field(default_factory=list)
    pins: list[Pin] = field(default_factory=list)
    forgotten: set[str] = field(default_factory=set)
    goal: Goal | None = None
    conflicting: int = 0
    """The turn of a sub-goal that goes against the goal, or 0."""

    @property
    def learned(self) -> list[Fact]:
        """The facts to add to the fact history: the new ones, and the actions that are now finished."""
        ended = ((fact, seq) for fact, seq in self.removed.items() if isinstance(fact, Fact))
        return [*self.facts, *(replace(fact, seq=seq, done=True) for fact, seq in ended if fact.kind == "action")]

    @property
    def retracted(self) -> list[Fact]:
        """The facts to withdraw from the fact history, because they no longer hold."""
        return [fact for fact in self.removed if isinstance(fact, Fact) and fact.kind != "action"]

    def applied_to(self, memory: Memory) -> Memory:
        """Return the memory with these changes. The proposed goal is ignored unless it is newer than the memory's."""
        memory = merge_facts(revised(memory, self.removed, self.notes, self.pins), self.facts)
        lifted = {pin: seq for pin, seq in self.removed.items() if isinstance(pin, Pin)}
        memory = release(memory, (pin.seq for pin in lifted))
        memory = with_notes(memory, lambda note: _linked(note, lifted, memory))
        if memory.subgoal and memory.subgoal.seq == self.conflicting:
            memory = replace(memory, subgoal=replace(memory.subgoal, conflicts=True))
        if self.goal and not (memory.goal and memory.goal.seq >= self.goal.seq):
            later = memory.subgoal if memory.subgoal and memory.subgoal.seq > self.goal.seq else None
            memory = replace(promoted(replace(memory, subgoal=self.goal)), subgoal=later)
        return forget(memory, self.forgotten)


def _linked(note: Note, lifted: dict[Pin, int], memory: Memory) -> Note:
    """If the note quotes a turn that lifted a pin, make it revise the pin's quotation.

    That quotation stays in the log, and must never be served without the words that lifted it.
    """
    pins = [pin for pin, seq in lifted.items() if seq == note.seq and note.kind == "words"]
    pinned = {other.key for pin in pins for other in memory.notes if is_quoted_in(pin, other)}
    return replace(note, revises=tuple(sorted(pinned.union(note.revises)))) if pinned else note
