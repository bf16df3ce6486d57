"""Builds the fast tier's prompts from a memory and its unread turns, and collects the edits that the model proposes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import structlog

from foldline_core.digests.fit import clip
from foldline_core.language.tokens import counter
from foldline_core.memory.snapshot import Memory
from foldline_core.messages.turns import Turn
from foldline_core.runtime.settings import TierName
from foldline_worker.llm.answers import parse, schema_of
from foldline_worker.llm.escalation import FAST_FIRST, Models
from foldline_worker.llm.failures import RejectedError
from foldline_worker.llm.prompts import Prompt, as_data, build, instructions
from foldline_worker.summarizers.brief import Brief
from foldline_worker.summarizers.masking import masked
from foldline_worker.summarizers.model.answer import Answer, Checker, Items
from foldline_worker.summarizers.model.chunks import read_in_chunks
from foldline_worker.summarizers.model.edits import Edit
from foldline_worker.summarizers.model.entries import Entry, best_within, entries_of, show_entry
from foldline_worker.summarizers.model.sources import Sources
from foldline_worker.summarizers.model.transcript import Line, lines_of, session_lines, show, sizes_for

# How a model's window is divided. The shares are of what the instructions leave, and were set by hand so that
# `chunks.TURNS_SHARE` fits beside them.
MEMORY_SHARE = 0.25
REQUEST_SHARE = 0.15
ANSWER_SHARE = 0.2
INSTRUCTION_TOKENS = 1_000
LEAST_ANSWER_TOKENS = 300

# How many notes the model is asked for, set by hand while reading models' answers. More notes cost more output, and
# take room from the quotations.
NOTES_SHARE = 0.45
"""The share of the agent's room, after the request, that notes may fill before the model is asked to merge them."""
LARGEST_NOTES_TOKENS = 2_000
"""The cap on that share, however large the room is."""
NOTE_TOKENS = 32
"""The size of a typical note in a context."""
READ_TOKENS_PER_NOTE = 100
"""The model may write one note for this many tokens that it reads."""
FEWEST_NOTES = 6
NOTE_ANSWER_TOKENS = 80
"""The size of a note in the answer, with its JSON and its share of the other fields."""

# The number of earlier quotations in a prompt, and the size of each.
LINKED_QUOTATIONS = 4
QUOTATION_TOKENS = 80

log = structlog.get_logger("foldline.models")


class Written(NamedTuple):
    """What the fast tier made of some turns: an edit for each chunk, and the name of the last model that answered."""

    edits: Sequence[Edit]
    author: str
    waits_from: int = 0
    """The first turn that an outage or the daily cap kept the model from reading, or 0."""


@dataclass(frozen=True)
class Task:
    """One call's prompt, with what its answer is checked against."""

    prompt: Prompt
    memory: Memory
    turns: Sequence[Turn]
    shown: Sequence[Entry]
    """The memory's entries, in the order in which the prompt numbers them."""
    sources: Sources

    def checked(self, text: str, author: str) -> Checker:
        """Check each item of the answer `text`. Raise RejectedError if it cannot be parsed at all."""
        checker = Checker(self.memory, self.turns, self.shown, self.sources, author)
        checker.check(parse(text, Items))
        return checker


class _Attempt(NamedTuple):
    checker: Checker
    author: str


def write_notes(models: Models, memory: Memory, turns: Sequence[Turn], brief: Brief) -> Written | None:
    """Have a model read the turns, which `memory` must already quote, and return its edits.

    Return None if no model gave a usable answer, in which case `models.failure` says why.
    """
    turns, _ = masked(turns, memory)
    edits: list[Edit] = []
    author = ""
    waits_from = 0

    def read(lines: Sequence[Line], names: Sequence[TierName]) -> bool:
        nonlocal memory, author, waits_from
        answered = _ask(models, names, task_for(memory, turns, lines, brief, models.window(names)))
        if answered:
            edit, author = answered
            memory = edit.applied_to(memory)
            edits.append(edit)
        elif models.outage or models.capped:
            waits_from = lines[0].seq
        return not waits_from

    lines = lines_of(turns, sizes_for(models.window(FAST_FIRST)))
    read_in_chunks(models, FAST_FIRST, lines, read)
    return Written(edits, author, waits_from) if edits else None


def _ask(models: Models, names: Sequence[TierName], task: Task) -> tuple[Edit, str] | None:
    """Return the edit for one task, and the name of the model that wrote it.

    An answer is rejected, and asked for again, if most of its items fail. If no answer is accepted, the one with the
    most passing items is used.
    """
    attempts: list[_Attempt] = []

    def accept(text: str, author: str) -> bool:
        checker = task.checked(text, author)
        attempts.append(_Attempt(checker, author))
        if len(checker.dropped) > checker.passed:
            raise RejectedError("most of its items failed their checks", checker.dropped)
        return True

    is_accepted = models.ask(names, task.prompt, accept)
    usable = attempts[-1:] if is_accepted else [attempt for attempt in attempts if attempt.checker.passed]
    if not usable:
        return None
    best, model = max(usable, key=lambda attempt: attempt.checker.passed)
    if best.dropped:
        log.info("items of an answer dropped", dropped=len(best.dropped), passed=best.passed, model=model)
    return best.edit, model


def task_for(memory: Memory, turns: Sequence[Turn], lines: Sequence[Line], brief: Brief, window: int) -> Task:
    """Build the task for one chunk of lines.

    The prompt's blocks go from the least to the most often changed, so that a provider can cache its start.
    """
    room = window - INSTRUCTION_TOKENS
    first, last = lines[0].seq, lines[-1].seq
    entries = [entry for entry in entries_of(memory) if entry.seq <= last]
    shown = best_within(entries, int(room * MEMORY_SHARE))
    goal = memory.goal if memory.goal and memory.goal.seq < first else None
    blocks = {
        "session": session_lines(brief),
        "request": [f"#{goal.seq} {_clipped(goal.text, goal.seq, int(room * REQUEST_SHARE))}"] if goal else [],
        "memory": [show_entry(number, entry) for number, entry in enumerate(shown, 1)],
        "earlier": _linked_quotations(memory, first, last),
    }
    answer_tokens = max(LEAST_ANSWER_TOKENS, int(room * ANSWER_SHARE))
    limits = _limits(memory, lines, brief, answer_tokens)
    has_calls = any(note.kind == "call" for note in memory.notes)
    example = "coding" if has_calls and brief.profile.example == "general" else brief.profile.example
    system = instructions("summary", state="state" if has_calls else "", example=f"examples/{example}")
    prompt = build("summary", system, schema_of(Answer), answer_tokens, **blocks, turns=show(lines), limits=limits)
    sources = Sources(lines, other_blocks=[line for block in blocks.values() for line in block])
    return Task(prompt, memory, turns, shown, sources)


def _limits(memory: Memory, lines: Sequence[Line], brief: Brief, answer_tokens: int) -> list[str]:
    """Return the prompt's `<limits>` block. It speaks of notes, because a model cannot count tokens."""
    room = brief.policy.room()
    request = min(room // 2, counter()(memory.goal.text)) if memory.goal else 0
    notes_tokens = min(LARGEST_NOTES_TOKENS, int((room - request) * NOTES_SHARE))
    places = max(FEWEST_NOTES, notes_tokens // NOTE_TOKENS)
    new = max(FEWEST_NOTES, sum(line.tokens for line in lines) // READ_TOKENS_PER_NOTE)
    new = max(1, min(new, places, answer_tokens // NOTE_ANSWER_TOKENS))
    held = sum(not note.part for note in memory.notes)
    limits = [f"Write at most {new} notes."]
    if held + new > places:
        limits.append(f"The memory has room for {places} notes and holds {held}. Merge old ones only as far as needed.")
    return limits


def _linked_quotations(memory: Memory, first: int, last: int) -> list[str]:
    """Return the earlier quotations that the turns `first` to `last` answer, resemble or may revise.

    The model needs them to understand those turns, and may have made no note of them.
    """
    linked = {
        key
        for note in memory.notes
        if first <= note.seq <= last
        for key in (*note.needs, *note.revises, *note.resembles)
    }
    earlier = [
        note for note in memory.notes if note.seq < first and note.key in linked and note.kind in ("words", "reply")
    ]
    return [
        f"#{note.seq} {as_data(note.speaker)}: {_clipped(note.text, note.seq, QUOTATION_TOKENS)}"
        for note in sorted(earlier, key=lambda note: note.key)[-LINKED_QUOTATIONS:]
    ]


def _clipped(text: str, seq: int, tokens: int) -> str:
    return as_data(clip(text, seq, tokens, counter()))
