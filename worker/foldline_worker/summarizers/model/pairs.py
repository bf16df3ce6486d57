"""An accepted version as examples for training a fast tier: its prompts, with the answers that lead to it."""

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
from foldline_worker.summarizers.model.transcript import head, lines_of, sizes_for
from foldline_worker.summarizers.model.writing import Task, task_for
from foldline_worker.summarizers.quoting import quote

REPLACING_OVERLAP = 0.3
TAUGHT_WEIGHT = 0.45
"""Where no model wrote notes, the quotations that weigh this much stand in for them."""


class Pair(NamedTuple):
    prompt: Prompt
    answer: str


class Step(NamedTuple):
    """From one memory to the next."""

    old: Memory
    turns: Sequence[Turn]
    """Those that the version's author read."""
    new: Memory
    author: str
    learned: Sequence[Fact]
    refuted: Container[Note | Fact] = ()
    """What a later audit found to be wrong."""


def pairs_of(step: Step, brief: Brief, window: int) -> Iterator[Pair]:
    """One for each chunk that a model with this window would read. Each answer passes the fast tier's own checks.

    A version that forgot a value gives none, since its answer could not be told without that value.
    """
    if step.new.forgotten != step.old.forgotten:
        return
    memory = quote(step.old, step.turns, brief)[0]
    turns = masked(step.turns, memory)[0]
    lines = lines_of(turns, sizes_for(window))
    had = {(note.key, note.text) for note in step.old.notes}
    added = [note for note in step.new.notes if (note.key, note.text) not in had and note not in step.refuted]
    quoted = [note for note in added if note.kind in ("words", "reply") and note.weight >= TAUGHT_WEIGHT]
    added = quoted if step.author == LOCAL else [note for note in added if not note.part]
    while lines:
        chunk = lines[: head(lines, chunk_tokens(window))]
        lines = lines[len(chunk) :]
        task = task_for(memory, turns, chunk, brief, window)
        notes = [note for note in added if note.seq <= chunk[-1].seq]
        added = [note for note in added if note not in notes]
        answer = _answer(task, step, notes)
        # A note that the checks refuse, such as a quotation that is too long, must not be taught.
        while (checker := task.checked(msgspec.json.encode(answer).decode(), LOCAL)).dropped and answer.notes:
            answer.notes.pop()
        if answer.notes:
            memory = checker.edit.applied_to(memory)
            yield Pair(task.prompt, msgspec.json.encode(answer).decode())


def _answer(task: Task, step: Step, notes: Sequence[Note]) -> Answer:
    seqs, kept = {line.seq for line in task.sources.lines}, set(entries_of(step.new))
    gone = {number: old for number, old in enumerate(task.shown, 1) if old not in kept and isinstance(old, Note)}
    successors = {number: _successor(old, notes) for number, old in gone.items()}
    facts = [fact for fact in step.learned if fact.author != LOCAL and fact.seq in seqs and fact not in step.refuted]
    finished = {fact.value: fact.seq for fact in facts if fact.done}
    pins: list[Pin] = [pin for pin in step.new.pins if pin.seq in seqs and pin not in task.memory.pins]
    goal = step.new.goal
    # The end of a topic moves the goal too.
    is_models_goal = goal != task.memory.goal and step.new.topics[-1:] == task.memory.topics[-1:]
    return Answer(
        [
            ProposedNote(
                note.section,
                list(turns_of(note)),
                as_data(f"{note.speaker}: {note.text}" if note.speaker and note.author == LOCAL else note.text),
                min(WEIGHTS, key=lambda level: abs(WEIGHTS[level] - note.weight)),
                [number for number, successor in successors.items() if successor is note],
            )
            for note in notes
        ],
        [
            Retirement(number, finished[old.value])
            for number, old in enumerate(task.shown, 1)
            if isinstance(old, Fact) and old.value in finished
        ],
        [ProposedPin(pin.seq, as_data(pin.text)) for pin in pins],
        [],
        [_proposed(fact) for fact in facts if not fact.done],
        goal.seq if goal and goal.seq in seqs and is_models_goal else 0,
        bool(step.new.subgoal and step.new.subgoal.conflicts and step.new.subgoal.seq in seqs),
    )


def _proposed(fact: Fact) -> ProposedFact:
    texts = {"entity": fact.owner, "entity_kind": fact.owner_kind, "label": fact.label, "value": fact.value}
    kind = fact.kind if fact.kind in ("relation", "intent", "action") else "attribute"
    return msgspec.convert({"kind": kind, "turn": fact.seq} | {k: as_data(v) for k, v in texts.items()}, ProposedFact)


def _successor(old: Entry, notes: Sequence[Note]) -> Note | None:
    """A version does not say which note replaced which, and some go only for want of room: shared words decide."""
    written = (note for note in notes if note.author != LOCAL)
    shares = {note: overlap(key_terms(wording(old)), key_terms(note.text)) for note in written}
    closest = max(shares, key=shares.__getitem__, default=None)
    return closest if closest and shares[closest] >= REPLACING_OVERLAP else None
