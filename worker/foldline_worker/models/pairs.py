"""An accepted version as examples for training a fast tier: its prompts, with the answers that lead to it."""

from collections.abc import Container, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from foldline_core.language.terms import terms
from foldline_core.memory.snapshot import LOCAL, Fact, Memory, Note
from foldline_core.turns import Turn
from foldline_worker.brief import Brief
from foldline_worker.models.chunks import turn_tokens
from foldline_worker.models.failures import RejectedError
from foldline_worker.models.notes import WEIGHTS
from foldline_worker.models.summary import SummaryTask, Written, summary_task
from foldline_worker.models.transcript import head, lines_of
from foldline_worker.prompts import Prompt, as_data
from foldline_worker.summarizers.masking import masked

REPLACING_SHARE = 0.3
"""Of the terms of a note that is gone, how many the note that replaced it has."""


class Pair(NamedTuple):
    prompt: Prompt
    answer: str


class Step(NamedTuple):
    """From one memory to the next."""

    old: Memory
    turns: Sequence[Turn]
    new: Memory
    learned: Sequence[Fact]
    refuted: Container[Note | Fact] = ()
    """What a later audit found to be wrong."""


def pairs_of(step: Step, brief: Brief, window: int) -> Iterator[Pair]:
    """One for each chunk that a model with this window would read. Each answer passes the fast tier's own checks."""
    lines, so_far = (
        lines_of(masked(step.turns, step.old.secrets)[0]),
        Written(tuple(n for n in step.old.working if not n.part), (), None, LOCAL),
    )
    had, has = set(step.old.notes), set(step.new.notes)
    added, gone = [note for note in step.new.notes if note.seq > step.old.through_seq or not note.part], had - has
    added = [note for note in added if note not in had and note not in step.refuted]
    # Quotations make an example only where no model wrote notes.
    added = [note for note in added if not note.part] or added
    while lines:
        chunk = lines[: head(lines, turn_tokens(window) * 5 // 4)]
        lines = lines[len(chunk) :]
        task = summary_task(step.old, so_far, chunk, brief, window)
        seqs = {line.seq for line in chunk}
        # A note may also cite the turn of an earlier note that it corrects.
        cited = seqs | {note.seq for note in task.shown if note in gone}
        answer = _answer(task, step, seqs, [note for note in added if note.seq in cited], gone)
        text = msgspec.json.encode(answer).decode()
        try:
            so_far = task.accept(text, LOCAL)
        except RejectedError:
            continue
        added = [note for note in added if note.seq not in cited]
        yield Pair(task.prompt, text)


def _answer(task: SummaryTask, step: Step, seqs: set[int], added: Sequence[Note], gone: set[Note]) -> dict[str, Any]:
    best = sorted(added, key=lambda note: note.weight, reverse=True)[: task.limit]
    notes = [note for note in added if note in best]
    successors = {number: _successor(old, notes) for number, old in enumerate(task.shown, 1) if old in gone}
    proposed = (fact for fact in step.learned if fact.author != LOCAL and not fact.done)
    facts = [fact for fact in proposed if fact.seq in seqs and fact not in step.refuted]
    goal = step.new.subgoal
    return {
        "notes": [
            {
                "section": note.section,
                "turn": note.seq,
                "text": as_data(f"{note.speaker}: {note.text}" if note.speaker and note.author == LOCAL else note.text),
                "weight": min(WEIGHTS, key=lambda level: abs(WEIGHTS[level] - note.weight)),
                "replaces": [number for number, successor in successors.items() if successor is note],
            }
            for note in notes
        ],
        "facts": [
            {
                "kind": fact.kind,
                "turn": fact.seq,
                "entity": as_data(fact.owner),
                "entity_kind": as_data(fact.owner_kind),
                "label": as_data(fact.label),
                "value": as_data(fact.value),
            }
            for fact in facts[: task.fact_limit]
        ],
        "subgoal": {"turn": goal.seq, "text": as_data(goal.text), "conflicts": goal.conflicts}
        if goal and goal.seq in seqs
        else None,
    }


def _successor(old: Note, notes: Sequence[Note]) -> Note | None:
    """A version does not say which note replaced which, and some go only for want of room: shared words decide."""
    said = set(terms(old.text))
    shares = {note: len(said & set(terms(note.text))) / max(1, len(said)) for note in notes if note.author != LOCAL}
    closest = max(shares, key=shares.__getitem__, default=None)
    return closest if closest and shares[closest] >= REPLACING_SHARE else None
