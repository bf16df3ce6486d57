"""Notes on their way to a model and back.

A model never rewrites a summary. It adds notes and names those that they replace, so what it leaves alone cannot
drift, and its output, which costs the most, is only what is new.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec import Struct

from foldline_core.memory.snapshot import Note, Section
from foldline_core.tokens import counter
from foldline_worker.models.checks import TOOL_SPEAKER, Sources
from foldline_worker.models.failures import RejectedError
from foldline_worker.models.transcript import Line
from foldline_worker.prompts import as_data, from_data

WEIGHTS = {1: 0.35, 2: 0.6, 3: 0.9}
VITAL = WEIGHTS[3]
RULES: tuple[Section, ...] = ("needs", "preferences")

READ_TOKENS_PER_NOTE = 200
MOST_NOTES = 40
NOTE_TOKENS = 60
"""The ceiling of an answer is this much for each note that it was allowed."""
NOTE_ANSWER_TOKENS = 90
"""The room left for each note with the JSON around it."""
NOTE_FRAMING_TOKENS = 8


class Proposal(Struct):
    section: Section
    turn: int
    text: str
    weight: int = 2
    replaces: list[int] = []


@dataclass(frozen=True)
class Edit:
    added: tuple[Note, ...] = ()
    replaced: tuple[Note, ...] = ()

    def applied_to(self, notes: Sequence[Note]) -> tuple[Note, ...]:
        gone = set(self.replaced)
        by_text = {
            note.key if note.part else note.text: note
            for note in (*(note for note in notes if note not in gone), *self.added)
        }
        return tuple(sorted(by_text.values(), key=lambda note: note.key))


def note_limit(lines: Sequence[Line], fewest: int) -> int:
    return max(fewest, min(MOST_NOTES, sum(line.tokens for line in lines) // READ_TOKENS_PER_NOTE))


def best_within(notes: Sequence[Note], tokens: int) -> list[Note]:
    """In their order, those that new turns are most likely to settle or correct: open ones, weighty ones, new ones."""
    chosen = set()
    for note in sorted(notes, key=lambda note: (note.section == "open", note.weight, note.seq), reverse=True):
        if (cost := counter()(note.text) + NOTE_FRAMING_TOKENS) <= tokens:
            tokens -= cost
            chosen.add(note)
    return [note for note in notes if note in chosen]


def show_notes(notes: Sequence[Note]) -> list[str]:
    return [f"{number}. {note.section} #{note.seq}: {as_data(note.text)}" for number, note in enumerate(notes, 1)]


def accept_notes(
    proposals: Sequence[Proposal],
    shown: Sequence[Note],
    sources: Sources,
    author: str,
    is_sound: Callable[[Note], bool] = lambda _: True,
) -> Edit:
    """The edit that an answer asks for, less any unsound note and any rule that no user gave. Raises RejectedError."""
    added: list[Note] = []
    replaced: list[Note] = []
    for proposal in proposals:
        if not (text := from_data(proposal.text)):
            continue
        sources.check_identifiers(text)
        olds = [shown[number - 1] for number in proposal.replaces if 0 < number <= len(shown)]
        if (note := _sourced(proposal, text, olds, shown, sources, author)) and is_sound(note):
            added.append(note)
            # Only the user can lift the user's rule.
            from_user = note.section in RULES or any(x.seq == note.seq and x.by_principal for x in sources.lines)
            replaced += (old for old in olds if old.section != "preferences" or from_user)
    return Edit(tuple(added), tuple(replaced))


def check_size(edit: Edit, limit: int, sources: Sources) -> None:
    count = counter()
    written = sum(count(note.text) for note in edit.added)
    if not edit.added:
        raise RejectedError("it is empty")
    if written > limit * NOTE_TOKENS:
        raise RejectedError("it is over its ceiling")
    if written >= sum(line.tokens for line in sources.lines) + sum(count(note.text) for note in set(edit.replaced)):
        raise RejectedError("it is no shorter than its input")
    sources.check_script(" ".join(note.text for note in edit.added))


def _sourced(
    proposal: Proposal, text: str, olds: Sequence[Note], shown: Sequence[Note], sources: Sources, author: str
) -> Note | None:
    section, weight = proposal.section, WEIGHTS[min(max(proposal.weight, 1), 3)]
    is_new = any(line.seq == proposal.turn for line in sources.lines)
    earlier = [] if is_new else [note for note in shown if note.seq == proposal.turn]
    if earlier:
        seq, date = earlier[0].seq, earlier[0].date
        speaker = TOOL_SPEAKER if earlier[0].speaker == TOOL_SPEAKER else ""
        may_rule = any(note.section in RULES for note in earlier)
    else:
        line = sources.locate(text, proposal.turn)
        seq, date, may_rule = line.seq, line.date, line.by_principal
        speaker = TOOL_SPEAKER if line.kind == "output" else ""
    if section in RULES:
        if speaker or sources.is_tool_talk(text, (note.text for note in (*olds, *earlier) if note.section in RULES)):
            return None
        if not may_rule:
            section = "background"
    return Note(text, seq, section, weight, speaker, date, author)
