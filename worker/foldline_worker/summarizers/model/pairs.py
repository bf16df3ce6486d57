"""Turns a stored version into examples for fine-tuning a fast model: prompts, and the answers that lead to it."""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import msgspec

from foldline_core.language.terms import key_terms, overlap
from foldline_core.memory.snapshot import LOCAL, Fact, Memory, Note, Pin
from foldline_core.messages.turns import Turn
from foldline_worker.llm.prompts import Prompt, as_data
from foldline_worker.summarizers.brief import Brief
from foldline_worker.summarizers.masking import masked
from foldline_worker.summarizers.model.answer import Answer, ProposedFact, ProposedPin, Retirement
from foldline_worker.summarizers.model.chunks import chunk_tokens
from foldline_worker.summarizers.model.entries import Entry, entries_of, turns_of, wording
from foldline_worker.summarizers.model.notes import WEIGHTS, ProposedNote
from foldline_worker.summarizers.model.transcript import count_fitting, lines_of, sizes_for
from foldline_worker.summarizers.model.writing import Task, task_for
from foldline_worker.summarizers.quoting import quote

# Both thresholds were set by hand.
REPLACING_OVERLAP = 0.3
"""The share of terms that a new note must have in common with a removed one to count as its replacement."""
TAUGHT_WEIGHT = 0.45
"""In a version that no model wrote, quotations of at least this weight serve as the notes to teach."""


class Pair(NamedTuple):
    """One training example. The answer is JSON text."""

    prompt: Prompt
    answer: str


class Step(NamedTuple):
    """The change from one version's memory to the next."""

    old: Memory
    turns: Sequence[Turn]
    """The turns that the version's author read."""
    new: Memory
    author: str
    learned: Sequence[Fact]
    refuted: Container[Note | Fact] = ()
    """The entries that a later audit found to be wrong, which are not taught."""


def pairs_of(step: Step, brief: Brief, window: int) -> Iterator[Pair]:
    """Yield an example for each chunk that a model with this window would read, if the chunk led to any notes.

    A version that forgot a value yields none, because its answer would have to contain that value.
    """
    if step.new.forgotten != step.old.forgotten:
        return
    memory = quote(step.old, step.turns, brief)[0]
    turns = masked(step.turns, memory)[0]
    lines = lines_of(turns, sizes_for(window))
    old_notes = {(note.key, note.text) for note in step.old.notes}
    added = [note for note in step.new.notes if (note.key, note.text) not in old_notes and note not in step.refuted]
    quoted = [note for note in added if note.kind in ("words", "reply") and note.weight >= TAUGHT_WEIGHT]
    added = quoted if step.author == LOCAL else [note for note in added if not note.part]
    while lines:
        chunk = lines[: count_fitting(lines, chunk_tokens(window))]
        lines = lines[len(chunk) :]
        task = task_for(memory, turns, chunk, brief, window)
        notes = [note for note in added if note.seq <= chunk[-1].seq]
        added = [note for note in added if note not in notes]
        answer = _answer(task, step, notes)
        # Drop notes from the end until the fast tier's own checks pass, so that nothing they refuse is taught.
        while (checker := task.checked(msgspec.json.encode(answer).decode(), LOCAL)).dropped and answer.notes:
            answer.notes.pop()
        if answer.notes:
            memory = checker.edit.applied_to(memory)
            yield Pair(task.prompt, msgspec.json.encode(answer).decode())


def _answer(task: Task, step: Step, notes: Sequence[Note]) -> Answer:
    """Reconstruct the answer to this task that would have produced `notes` and the step's other changes."""
    seqs, kept = {line.seq for line in task.sources.lines}, set(entries_of(step.new))
    gone = {number: old for number, old in enumerate(task.shown, 1) if old not in kept and isinstance(old, Note)}
    successors = {number: _successor(old, notes) for number, old in gone.items()}
    facts = [fact for fact in step.learned if fact.author != LOCAL and fact.seq in seqs and fact not in step.refuted]
    finished = {fact.value: fact.seq for fact in facts if fact.done}
    pins: list[Pin] = [pin for pin in step.new.pins if pin.seq in seqs and pin not in task.memory.pins]
    goal = step.new.goal
    # Closing a topic changes the goal too, and that change was not the model's.
    is_models_goal = goal != task.memory.goal and step.new.topics[-1:] == task.memory.topics[-1:]
    subgoal = step.new.subgoal
    return Answer(
        notes=[
            _proposed_note(note, replaces=[number for number, successor in successors.items() if successor is note])
            for note in notes
        ],
        retire=[
            Retirement(entry=number, turn=finished[old.value])
            for number, old in enumerate(task.shown, 1)
            if isinstance(old, Fact) and old.value in finished
        ],
        pin=[ProposedPin(turn=pin.seq, words=as_data(pin.text)) for pin in pins],
        forget=[],
        facts=[_proposed_fact(fact) for fact in facts if not fact.done],
        goal=goal.seq if goal and goal.seq in seqs and is_models_goal else 0,
        conflicts=bool(subgoal and subgoal.conflicts and subgoal.seq in seqs),
    )


def _proposed_note(note: Note, replaces: list[int]) -> ProposedNote:
    text = f"{note.speaker}: {note.text}" if note.speaker and note.author == LOCAL else note.text
    nearest_level = min(WEIGHTS, key=lambda level: abs(WEIGHTS[level] - note.weight))
    return ProposedNote(
        section=note.section, turns=list(turns_of(note)), text=as_data(text), weight=nearest_level, replaces=replaces
    )


def _proposed_fact(fact: Fact) -> ProposedFact:
    texts = {"entity": fact.owner, "entity_kind": fact.owner_kind, "label": fact.label, "value": fact.value}
    kind = fact.kind if fact.kind in ("relation", "intent", "action") else "attribute"
    return msgspec.convert({"kind": kind, "turn": fact.seq} | {k: as_data(v) for k, v in texts.items()}, ProposedFact)


def _successor(old: Entry, notes: Sequence[Note]) -> Note | None:
    """Guess from shared terms which note replaced `old`, if any.

    A version does not store that, and some notes are evicted for lack of room with no replacement.
    """
    written = (note for note in notes if note.author != LOCAL)
    shares = {note: overlap(key_terms(wording(old)), key_terms(note.text)) for note in written}
    closest = max(shares, key=shares.__getitem__, default=None)
    return closest if closest and shares[closest] >= REPLACING_OVERLAP else None
