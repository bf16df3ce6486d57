"""What a model's answer changes, kept apart from any one memory so that it can be applied to the newest."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from foldline_core.language.terms import key_terms
from foldline_core.memory.snapshot import COPY_WEIGHT, QUOTATIONS, Fact, Goal, Memory, Note, Pin
from foldline_worker.summarizers.facts import merge_facts
from foldline_worker.summarizers.model.entries import Entry, turns_of
from foldline_worker.summarizers.model.forgetting import forget
from foldline_worker.summarizers.quoting.goals import promoted
from foldline_worker.summarizers.releases import release
from foldline_worker.summarizers.revising import revised, with_notes

COVERED_DISCOUNT = 0.9
"""A quotation or the record of a call loses this share of its weight if the notes on its turn have all of its terms."""
LIFTED_WEIGHT = 0.1


@dataclass
class Edit:
    notes: list[Note] = field(default_factory=list)
    removed: dict[Entry, int] = field(default_factory=dict)
    """Each entry with the turn that ended it."""
    facts: list[Fact] = field(default_factory=list)
    pins: list[Pin] = field(default_factory=list)
    forgotten: dict[str, int] = field(default_factory=dict)
    """Each value with the turn that asked for it to be forgotten."""
    goal: Goal | None = None

    @property
    def learned(self) -> list[Fact]:
        """For the record of facts: the new ones, and the actions that were finished."""
        ended = ((fact, seq) for fact, seq in self.removed.items() if isinstance(fact, Fact))
        return [*self.facts, *(replace(fact, seq=seq, done=True) for fact, seq in ended if fact.kind == "action")]

    @property
    def retracted(self) -> list[Fact]:
        return [fact for fact in self.removed if isinstance(fact, Fact) and fact.kind != "action"]

    def applied_to(self, memory: Memory) -> Memory:
        memory = merge_facts(revised(memory, self.removed, self.notes, self.pins), self.facts)
        lifted = {pin: seq for pin, seq in self.removed.items() if isinstance(pin, Pin)}
        memory = release(memory, (pin.seq for pin in lifted))
        claiming = [note for note in self.notes if note.weight > COPY_WEIGHT]
        memory = with_notes(memory, lambda note: _reweighed(note, claiming, lifted, memory))
        if self.goal and not (memory.goal and memory.goal.seq >= self.goal.seq):
            later = memory.subgoal if memory.subgoal and memory.subgoal.seq > self.goal.seq else None
            memory = replace(promoted(replace(memory, subgoal=self.goal)), subgoal=later)
        return forget(memory, self.forgotten)


def _reweighed(line: Note, notes: Sequence[Note], lifted: dict[Pin, int], memory: Memory) -> Note:
    """Quotations and calls fill the room that notes leave, so those that add least to the notes give way first."""
    if line.kind not in (*QUOTATIONS, "call"):
        return line
    for pin, seq in lifted.items():
        if line.seq == pin.seq and pin.text in line.text:
            return replace(line, weight=LIFTED_WEIGHT)
        if line.seq == seq:
            pinned = (note.key for note in memory.notes if note.seq == pin.seq and pin.text in note.text and note.part)
            line = replace(line, revises=tuple(sorted({*line.revises, *pinned})))
    # A note on a call may name only the turn of its result.
    seqs = {line.seq, line.seq + (line.kind == "call")}
    noted = frozenset[str]().union(*(key_terms(note.text) for note in notes if seqs.intersection(turns_of(note))))
    words = key_terms(line.text)
    if not words or not noted:
        return line
    return replace(line, weight=round(line.weight * (1 - COVERED_DISCOUNT * len(words & noted) / len(words)), 2))
