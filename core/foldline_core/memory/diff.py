"""Compares the memories of two versions, entry by entry and as text."""

from collections.abc import Hashable
from difflib import unified_diff
from typing import Literal

from pydantic import BaseModel, Field

from foldline_core.memory.current import fact_key
from foldline_core.memory.lines import labelled
from foldline_core.memory.render import whole_text
from foldline_core.memory.snapshot import Memory

Part = Literal["goal", "subgoal", "pins", "topics", "notes", "facts"]


class DiffEntry(BaseModel):
    part: Part
    text: str
    seq: int = Field(description="The turn that the entry came from. For a topic, its first turn.")
    place: str = Field("", description="A note's section or `archive`, a pin's reason, a fact's owner.")


class DiffChange(BaseModel):
    old: DiffEntry
    new: DiffEntry


class Diff(BaseModel):
    added: list[DiffEntry]
    removed: list[DiffEntry]
    changed: list[DiffChange] = Field(description="A new goal, value or title, or a note that moved.")
    text: str = Field(description="A unified diff of the two memories as they are rendered.")


def diff(old: Memory, new: Memory) -> Diff:
    before, after = _entries(old), _entries(new)
    lines = unified_diff(
        whole_text(old).splitlines(),
        whole_text(new).splitlines(),
        fromfile=f"through turn {old.through_seq}",
        tofile=f"through turn {new.through_seq}",
        lineterm="",
    )
    pairs = ((before[key], entry) for key, entry in after.items() if key in before)
    return Diff(
        added=[entry for key, entry in after.items() if key not in before],
        removed=[entry for key, entry in before.items() if key not in after],
        changed=[DiffChange(old=was, new=now) for was, now in pairs if (was.text, was.place) != (now.text, now.place)],
        text="\n".join(lines),
    )


def _entries(memory: Memory) -> dict[Hashable, DiffEntry]:
    """Return the memory's entries, each under a key that identifies it across versions."""
    entries: dict[Hashable, DiffEntry] = {}
    if goal := memory.goal:
        entries["goal"] = DiffEntry(part="goal", text=goal.text, seq=goal.seq)
    if subgoal := memory.subgoal:
        entries["subgoal"] = DiffEntry(part="subgoal", text=subgoal.text, seq=subgoal.seq)
    for pin in memory.pins:
        entries["pin", pin.id] = DiffEntry(part="pins", text=pin.text, seq=pin.seq, place=pin.reason)
    for topic in memory.topics:
        title = f"{topic.title} (turns {topic.first}-{topic.last})"
        entries["topic", topic.first] = DiffEntry(part="topics", text=title, seq=topic.first)
        for note in topic.notes:
            entries["note", note.seq, note.text] = DiffEntry(
                part="notes", text=note.text, seq=note.seq, place="archive"
            )
    for note in memory.working:
        entries["note", note.seq, note.text] = DiffEntry(part="notes", text=note.text, seq=note.seq, place=note.section)
    for fact in memory.facts:
        # A single value is keyed without its text, so that a new value shows as a change and not as an addition.
        key = ("fact", fact_key(fact), "")
        if fact.many or key in entries:
            key = ("fact", fact_key(fact), fact.value)
        entries[key] = DiffEntry(part="facts", text=labelled(fact), seq=fact.seq, place=fact.owner)
    return entries
