"""Applies the caller's corrections to a memory.

A correction is stored apart from the versions, and laid over whichever version is read. So nothing that the workers do
later can undo it, and their audits go on checking quotations that match the turns.
"""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from foldline_core.language.terms import key_terms, overlap
from foldline_core.memory.items import Item, Listed, items_of
from foldline_core.memory.lines import labelled
from foldline_core.memory.snapshot import CALLER, LOCAL, Fact, Goal, Memory, Note, Pin, Topic

RESTATING_OVERLAP = 0.5
"""A line restates a corrected one if it has this share of the terms that the correction took out.

It was set by hand. A lower share hides more lines that only resemble the corrected one.
"""

RESULT_TURNS = 20
"""A call's result is taken to be within this many turns of it. It was set by hand."""

E = TypeVar("E", Note, Fact, Pin)


class Correction(Struct, frozen=True):
    """The caller's decision about one line. This is a stored format."""

    item: Item
    text: str = ""
    """The new wording, or "" if the line is struck."""

    def hides(self, entry: Note | Fact | Pin) -> bool:
        """Return whether the entry is the corrected line, or says the same of the same turn in other words."""
        old = self.item.note
        turns = (*entry.also, entry.seq) if isinstance(entry, Note) else (entry.seq,)
        if self.item.origin == "heading" or set(turns).isdisjoint(self.item.turns):
            return False
        if isinstance(entry, Pin):
            return entry.text in old.text
        if isinstance(entry, Note) and entry.part:
            return entry.key == old.key and self.item.origin == "note"
        if isinstance(entry, Fact) and entry.author == LOCAL:
            is_from_line = entry.sentence in old.text if entry.sentence else entry.value in old.text
            return (is_from_line and entry.value not in self.text) or labelled(entry) == old.text
        text = labelled(entry) if isinstance(entry, Fact) else entry.text
        return text == old.text or self.is_restated_by(text)

    def hides_result(self, fact: Fact) -> bool:
        """Return whether the corrected line told this fact of a call's result. Such a line has the call's turn."""
        old = self.item.note
        is_told = fact.value in old.text and fact.label in f"{old.speaker} {old.text}"
        return is_told and fact.value not in self.text and 0 <= fact.seq - old.seq <= RESULT_TURNS

    def is_restated_by(self, text: str) -> bool:
        taken_out = key_terms(self.item.note.text) - key_terms(self.text)
        return overlap(key_terms(text), taken_out) >= RESTATING_OVERLAP


def corrected(memory: Memory, corrections: Sequence[Correction]) -> Memory:
    """Return the memory without the struck and reworded lines, and with the new wordings.

    A new wording is there even if its line has since been evicted, or has not been summarized again after a rebuild.
    """
    if not corrections:
        return memory
    by_turn = _by_turn(corrections)
    added = [_reworded(correction) for correction in corrections if _is_added(correction, memory)]
    topics = []
    for topic in memory.topics:
        own = [note for note in added if topic.first <= note.seq <= topic.last]
        added = [note for note in added if note not in own]
        topics.append(replace(_retitled(topic, corrections), notes=(*_visible(topic.notes, by_turn), *own)))
    return replace(
        memory,
        goal=memory.goal and _amended(memory.goal, by_turn),
        subgoal=memory.subgoal and _amended(memory.subgoal, by_turn),
        former_goals=tuple(_amended(goal, by_turn) for goal in memory.former_goals),
        pins=_visible(memory.pins, by_turn),
        topics=tuple(topics),
        working=(*_visible(memory.working, by_turn), *added),
        facts=_visible(memory.facts, by_turn),
    )


def corrected_facts(facts: Iterable[Fact], corrections: Sequence[Correction]) -> list[Fact]:
    """Return the facts that no correction hides."""
    of_results = [each for each in corrections if each.item.note.kind in ("call", "detail")]
    visible = _visible(facts, _by_turn(corrections))
    return [fact for fact in visible if not any(each.hides_result(fact) for each in of_results)]


def corrected_title(title: str, first: int, last: int, corrections: Sequence[Correction]) -> str:
    """Return the title of the topic from turn `first` to `last`, or "" if it is struck or restates a corrected line."""
    return _retitled(Topic(first, last, title), corrections).title


def listed(memory: Memory, corrections: Sequence[Correction]) -> list[Listed]:
    """Return every line of the corrected memory in turn order. `memory` is the version as it is stored."""
    lines = [
        Listed(item.id, item, item.note.text, item.note.author) for item in items_of(corrected(memory, corrections))
    ]
    lines += (
        Listed(each.item.id, each.item, each.text, CALLER)
        for each in corrections
        if _is_added(each, memory) or (each.text and each.item.origin == "heading")
    )
    return sorted(lines, key=lambda line: (line.item.note.seq, line.item.origin != "heading", line.item.note.part))


def _by_turn(corrections: Sequence[Correction]) -> dict[int, list[Correction]]:
    by_turn: dict[int, list[Correction]] = {}
    for correction in corrections:
        for seq in correction.item.turns:
            by_turn.setdefault(seq, []).append(correction)
    return by_turn


def _visible(entries: Iterable[E], by_turn: dict[int, list[Correction]]) -> tuple[E, ...]:
    def is_hidden(entry: E) -> bool:
        turns = (*entry.also, entry.seq) if isinstance(entry, Note) else (entry.seq,)
        return any(correction.hides(entry) for seq in turns for correction in by_turn.get(seq, ()))

    return tuple(entry for entry in entries if not is_hidden(entry))


def _is_added(correction: Correction, memory: Memory) -> bool:
    """Return whether the correction adds a note. A reworded plan item lasts only as long as its plan does."""
    old = correction.item.note
    if not correction.text or correction.item.origin == "heading":
        return False
    return old.kind != "plan" or any(note.key == old.key for note in memory.notes)


def _reworded(correction: Correction) -> Note:
    return replace(correction.item.note, text=correction.text, author=CALLER, weight=1, repeats=0)


def _retitled(topic: Topic, corrections: Sequence[Correction]) -> Topic:
    for correction in corrections:
        if correction.item.origin == "heading" and correction.item.note.seq == topic.first:
            return replace(topic, title=correction.text, author=CALLER)
    within = (each for each in corrections if topic.first <= each.item.note.seq <= topic.last)
    return replace(topic, title="") if any(each.is_restated_by(topic.title) for each in within) else topic


def _amended(goal: Goal, by_turn: dict[int, list[Correction]]) -> Goal:
    """Return the goal with its turn's corrections. One that is served from its own text must not repeat a new note."""
    text = goal.text
    for correction in by_turn.get(goal.seq, ()):
        old = correction.item.note.text
        new = correction.text if goal.speaker else ""
        # A former goal is only the start of its request.
        text = new if text.rstrip(" …") in old else text.replace(old, new)
    return replace(goal, text=text)
