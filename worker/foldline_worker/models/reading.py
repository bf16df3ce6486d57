"""The strong tier's reading of raw turns. It never sees the incremental summary, so it cannot inherit its drift."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import groupby

from msgspec import Struct

from foldline_core.memory.snapshot import Memory, Note
from foldline_core.passages import Passage, standing
from foldline_core.settings import TierName
from foldline_core.turns import Turn
from foldline_worker.audit.evidence import Evidence
from foldline_worker.brief import Brief
from foldline_worker.models.answers import parse, schema_of
from foldline_worker.models.checks import Sources
from foldline_worker.models.chunks import NOTES_SHARE, read_in_chunks
from foldline_worker.models.failures import RejectedError
from foldline_worker.models.ladder import STRONG_ONLY, Models
from foldline_worker.models.notes import (
    NOTE_ANSWER_TOKENS,
    Edit,
    Proposal,
    accept_notes,
    best_within,
    check_size,
    note_limit,
    show_notes,
)
from foldline_worker.models.transcript import Line, lines_of, session_lines, show
from foldline_worker.prompts import build, from_data
from foldline_worker.summarizers.masking import masked

SHOWN_NOTES_TOKENS = 300
FEWEST_NOTES = 2
TITLE_CHARS = 100
TITLE_ANSWER_TOKENS = 40


class _Part(Struct):
    part: int
    title: str = ""
    notes: list[Proposal] = []


class _Answer(Struct):
    parts: list[_Part]


def read_passages(
    models: Models, turns: Sequence[Turn], starts: Sequence[int], earlier: Sequence[Note], memory: Memory, brief: Brief
) -> list[Passage] | None:
    """One passage for the turns from each of `starts`, many to a call. None if the model gave nothing usable.

    `earlier` is the record so far of the topic that the first passage continues. Of `memory`, only the goal is used.
    """
    lasts = [start - 1 for start in starts[1:]] + [turns[-1].seq]
    passages = [Passage(first, last) for first, last in zip(starts, lasts, strict=True)]
    session = session_lines(memory, brief)
    evidence = Evidence(turns, [*session, *(note.text for note in earlier)])

    def is_sound(note: Note) -> bool:
        """No audit follows the record into an archive or a repair, so each note meets the local one's test here."""
        return not evidence.doubt(note.text, note.seq)

    def read(lines: Sequence[Line], names: Sequence[TierName]) -> bool:
        grouped = groupby(lines, key=lambda line: bisect_right(starts, line.seq) - 1)
        parts = {index: list(group) for index, group in grouped}
        opening = min(parts)
        known = standing([Passage(0, 0, notes=() if opening else tuple(earlier)), passages[opening]])
        shown = best_within(known, min(SHOWN_NOTES_TOKENS, int(models.window(names) * NOTES_SHARE)))
        answers = _ask(models, names, list(parts.values()), shown, session, is_sound)
        for index, (title, edit) in zip(parts, answers or (), strict=False):
            old = passages[index]
            replaced = (*old.replaced, *(note for note in edit.replaced if note not in old.notes))
            passages[index] = Passage(old.first, old.last, old.title or title, edit.applied_to(old.notes), replaced)
        return answers is not None

    return passages if read_in_chunks(models, STRONG_ONLY, lines_of(masked(turns, memory.secrets)[0]), read) else None


def _ask(
    models: Models,
    names: Sequence[TierName],
    parts: Sequence[list[Line]],
    shown: Sequence[Note],
    session: list[str],
    is_sound: Callable[[Note], bool],
) -> list[tuple[str, Edit]] | None:
    limits = [note_limit(lines, FEWEST_NOTES) for lines in parts]
    prompt = build(
        "reading",
        schema_of(_Answer),
        sum(limits) * NOTE_ANSWER_TOKENS + len(parts) * TITLE_ANSWER_TOKENS,
        session=session,
        notes=show_notes(shown),
        turns=[
            line
            for number, (lines, limit) in enumerate(zip(parts, limits, strict=True), 1)
            for line in (f"Part {number}, at most {limit} notes", *show(lines))
        ],
    )
    everything = Sources([line for lines in parts for line in lines], shown, session)

    def accept(text: str, author: str) -> list[tuple[str, Edit]]:
        answered = {part.part: part for part in parse(text, _Answer).parts}
        results = []
        for number, lines in enumerate(parts, 1):
            part = answered.get(number, _Part(number))
            everything.check_identifiers(title := from_data(part.title))
            if len(title) > TITLE_CHARS:
                raise RejectedError("it is over its ceiling")
            # A finished topic's notes stay as they are, whatever a later topic brings.
            open_notes = shown if number == 1 else ()
            results.append((title, accept_notes(part.notes, open_notes, everything.narrowed(lines), author, is_sound)))
        added = tuple(note for _, edit in results for note in edit.added)
        check_size(Edit(added, results[0][1].replaced), sum(limits), everything)
        return results

    return models.ask(names, prompt, accept)
