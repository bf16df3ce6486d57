"""The fast tier's work: the memory and the turns that no model has read give edits to the memory."""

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

# Shares of what the instructions leave of the model's window.
MEMORY_SHARE = 0.25
REQUEST_SHARE = 0.15
ANSWER_SHARE = 0.2
INSTRUCTION_TOKENS = 1_000
LEAST_ANSWER_TOKENS = 300
NOTES_SHARE = 0.45
"""Of what the request leaves of the agent's room. Beyond that the model is asked to merge its notes."""
NOTE_TOKENS = 32
"""What a note of the length that is asked for takes in a context."""
LARGEST_NOTES_TOKENS = 2_000
READ_TOKENS_PER_NOTE = 100
FEWEST_NOTES = 6
NOTE_ANSWER_TOKENS = 80
"""The room that the answer has for each note, with the JSON around it and its share of the other fields."""
LINKED_QUOTATIONS = 4
QUOTATION_TOKENS = 80

log = structlog.get_logger("foldline.models")


class Written(NamedTuple):
    edits: Sequence[Edit]
    author: str
    waits_from: int = 0
    """The first turn that an outage or the cap kept the model from reading, if any."""


@dataclass(frozen=True)
class Task:
    """One call's prompt, with what its answer is checked against."""

    prompt: Prompt
    memory: Memory
    turns: Sequence[Turn]
    shown: Sequence[Entry]
    """The entries as the prompt numbers them."""
    sources: Sources

    def checked(self, text: str, author: str) -> Checker:
        """Raises RejectedError if the text is no answer at all."""
        checker = Checker(self.memory, self.turns, self.shown, self.sources, author)
        checker.check(parse(text, Items))
        return checker


def write_notes(models: Models, memory: Memory, turns: Sequence[Turn], brief: Brief) -> Written | None:
    """`memory` already quotes the turns. None means that no model gave an answer; `models.failure` says why."""
    turns, edits, author = masked(turns, memory)[0], list[Edit](), ""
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
    """An answer that loses most of its items is asked for again. If the second is no better, what passed is kept."""
    attempts: list[tuple[Checker, str]] = []

    def accept(text: str, author: str) -> bool:
        checker = task.checked(text, author)
        attempts.append((checker, author))
        if len(checker.dropped) > checker.passed:
            raise RejectedError("most of its items failed their checks", checker.dropped)
        return True

    is_accepted = models.ask(names, task.prompt, accept)
    usable = attempts[-1:] if is_accepted else [attempt for attempt in attempts if attempt[0].passed]
    best = max(usable, key=lambda attempt: attempt[0].passed, default=None)
    if best and best[0].dropped:
        log.info("items of an answer dropped", dropped=len(best[0].dropped), passed=best[0].passed, model=best[1])
    return best and (best[0].edit, best[1])


def task_for(memory: Memory, turns: Sequence[Turn], lines: Sequence[Line], brief: Brief, window: int) -> Task:
    """The blocks stand in the order of how seldom they change, so that a provider can cache the start."""
    room, first, last = window - INSTRUCTION_TOKENS, lines[0].seq, lines[-1].seq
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
    return Task(prompt, memory, turns, shown, Sources(lines, [line for block in blocks.values() for line in block]))


def _limits(memory: Memory, lines: Sequence[Line], brief: Brief, answer_tokens: int) -> list[str]:
    """In numbers of notes, which a model can count as it cannot count tokens."""
    room = brief.policy.room()
    request = min(room // 2, counter()(memory.goal.text)) if memory.goal else 0
    places = max(FEWEST_NOTES, min(LARGEST_NOTES_TOKENS, int((room - request) * NOTES_SHARE)) // NOTE_TOKENS)
    new = max(FEWEST_NOTES, sum(line.tokens for line in lines) // READ_TOKENS_PER_NOTE)
    new = max(1, min(new, places, answer_tokens // NOTE_ANSWER_TOKENS))
    held = sum(not note.part for note in memory.notes)
    limits = [f"Write at most {new} notes."]
    if held + new > places:
        limits.append(f"The memory has room for {places} notes and holds {held}. Merge old ones only as far as needed.")
    return limits


def _linked_quotations(memory: Memory, first: int, last: int) -> list[str]:
    """The earlier words that the new turns answer or may revise, whether or not the model made a note of them."""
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
