"""How a memory reads: a dated log in turn order, and after it the few lines that change often.

Remembered text never starts a line, so it cannot pass for another turn. Foldline's own words are in English.
"""

import re
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from datetime import date
from functools import lru_cache
from itertools import groupby

from foldline_core.language.cues import cues_in
from foldline_core.language.sentences import ELLIPSIS
from foldline_core.memory.lines import Line
from foldline_core.memory.snapshot import (
    DETAILS,
    LASTING_SECTIONS,
    LOCAL,
    QUOTATIONS,
    STATE_SECTIONS,
    Key,
    Memory,
    Note,
    Topic,
)

INDENT = "  "
NEAR_TURNS = 2
"""A model's note names the first turn that it rests on only if that is further back than this."""
DATED_CHARS = 600
"""Only this much of a quotation is searched for a word such as "tomorrow"."""

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_MEMORY_TAG = re.compile(r"<(?=\s{0,20}/?\s{0,20}memory)", re.IGNORECASE)
_TURN_NUMBER = re.compile(r"(?<=\n)(?=\s*\[\d+[,\]])")


@lru_cache(maxsize=20_000)
def inert(text: str) -> str:
    """On one line, and unable to open or close the tag around the memory."""
    return _MEMORY_TAG.sub("&lt;", " ".join(text.replace("\0", "").split()))


@lru_cache(maxsize=20_000)
def _indented(text: str) -> str:
    """A person's words keep their lines, since they may hold code or a list. One that looks like a turn is quoted."""
    lines = [line.rstrip() for line in text.replace("\0", "").splitlines() if line.strip()]
    return _MEMORY_TAG.sub("&lt;", _TURN_NUMBER.sub("> ", "\n".join(lines)).replace("\n", f"\n{INDENT}"))


def body_of(note: Note) -> str:
    text = _indented(note.text) if note.kind in ("words", "pasted") else inert(note.text)
    if note.also and note.also[0] < note.seq - NEAR_TURNS and note.section not in STATE_SECTIONS:
        return f"{text} [{_turns(note)}]"
    return f"{text} [and {note.repeats} earlier turns like it]" if note.repeats else text


def label_of(note: Note) -> str:
    """Who speaks. A model's note is marked as one, since it is no quotation."""
    if note.author == LOCAL:
        return inert(note.speaker)
    section = f" ({note.section})" if note.section in LASTING_SECTIONS else ""
    return f"note{section}{f' from {inert(note.speaker)} output' if note.speaker else ''}"


def needs_own_date(line: Line) -> bool:
    """A pin, a goal, or words such as "tomorrow" carry their day, so that a reader need not look back for it."""
    note = line.note
    if not note.date or (note.part > 1 and line.claim == "goal"):
        return False
    return line.claim in ("pin", "goal") or (
        note.kind == "words" and "relative_day" in cues_in(note.text[:DATED_CHARS])
    )


def log_lines(lines: Sequence[Line]) -> list[str]:
    """One entry for each speaker or call of a turn. The date is given where it changes.

    The state of an agent's work stands after the last turn that its author had read.
    """
    written: list[str] = []
    day, served = "", {line.note.key for line in lines}
    state = [line.note for line in lines if is_state(line.note)]
    logged = _without_needless_headings([line for line in lines if not is_state(line.note)])
    for _, found in groupby(logged, key=_entry):
        entry = list(found)
        first = entry[0].note
        if state and first.seq > _as_of(state):
            written, state = [*written, *_state(state)], []
        if first.kind in DETAILS:
            written.append(INDENT + _details([line.note for line in entry]))
        elif first.kind != "plan":
            is_dated = first.date and (first.date != day or any(map(needs_own_date, entry)))
            written.append(_opening(first, bool(is_dated)) + _joined([line.note for line in entry], served))
            day = first.date or day
    return [*written, *_state(state)]


def closing_lines(memory: Memory, lines: Sequence[Line], shown: str) -> list[str]:
    """What changes often stands last, so that a change leaves the log before it in the prompt cache."""
    written = []
    goal, subgoal = memory.goal, memory.subgoal
    if goal and goal.steps and any(line.note.seq == goal.seq for line in lines):
        spoke = max((line.note.seq for line in lines if line.note.kind == "words"), default=0)
        since = " The user's later words may have changed it." * (spoke > goal.seq)
        written.append(f"The work in hand began with the request in turn {goal.seq}.{since}")
    if subgoal and not subgoal.speaker and subgoal.text not in shown:
        written.append(f"Sub-goal [{subgoal.seq}]: {inert(subgoal.text)}")
    if goal and subgoal and subgoal.conflicts:
        written.append(f"By a model's note, the request in turn {subgoal.seq} conflicts with that in turn {goal.seq}.")
    for seq, plan in groupby((line.note for line in lines if line.note.kind == "plan"), key=lambda note: note.seq):
        written += [f"Plan, as the assistant set it in turn {seq}:", *(INDENT + body_of(note) for note in plan)]
    return written


def _turns(note: Note) -> str:
    return f"{note.also[0]}-{note.seq}" if note.also else str(note.seq)


def is_state(note: Note) -> bool:
    return note.section in STATE_SECTIONS


def _as_of(notes: Sequence[Note]) -> int:
    return max(max(note.written, note.seq) for note in notes)


def _state(notes: Sequence[Note]) -> Iterator[str]:
    if notes:
        yield f"State of the work as it was at turn {_as_of(notes)}, by a model's notes:"
    for note in sorted(notes, key=lambda note: STATE_SECTIONS.index(note.section)):
        yield f"{INDENT}{note.section} [{_turns(note)}]: {body_of(note)}"


def _without_needless_headings(lines: Sequence[Line]) -> Iterator[Line]:
    """A title that the next line says anyway is left out."""
    for at, line in enumerate(lines):
        following = lines[at + 1].note.text if at + 1 < len(lines) else ""
        if not isinstance(line.source, Topic) or line.note.text.rstrip(f" {ELLIPSIS}").lower() not in following.lower():
            yield line


def _entry(line: Line) -> tuple[int, str, int]:
    note = line.note
    if note.kind in DETAILS:
        return note.seq, "", -1
    return note.seq, label_of(note), {"call": note.part, "plan": -2}.get(note.kind, 0)


def _details(notes: Sequence[Note]) -> str:
    runs = (list(run) for _, run in groupby(notes, key=label_of))
    return "; ".join(f"{label_of(run[0])}: {_values(run)}" for run in runs)


def _values(notes: Sequence[Note]) -> str:
    """The values of one field make a list. Passages of a text have gaps between them."""
    if not notes[0].more:
        return ", ".join(map(body_of, notes))
    *earlier, last = map(body_of, notes)
    return f" {ELLIPSIS} ".join([*(text.rstrip(f" {ELLIPSIS}") for text in earlier), last])


def _opening(note: Note, is_dated: bool) -> str:
    label = label_of(note)
    return f"[{note.seq}{f', {with_weekday(note.date)}' if is_dated else ''}] {f'{label}: ' if label else ''}"


def with_weekday(iso: str) -> str:
    """With its weekday, without which "next Friday" names no date."""
    with suppress(ValueError):
        return f"{_WEEKDAYS[date.fromisoformat(iso).weekday()]} {iso}"
    return inert(iso)


def _joined(notes: Sequence[Note], served: Container[Key]) -> str:
    """An ellipsis stands wherever words of the turn were left out."""
    if notes[0].kind not in QUOTATIONS:
        return " ".join(map(body_of, notes)) if notes[0].author != LOCAL else "; ".join(map(body_of, notes))
    text, before = "", None
    for note in notes:
        if note.part > 1 and (note.seq, note.part - 1) not in served:
            text += f" {ELLIPSIS}"
        text += (f"\n{INDENT}" if before and before.text.endswith("\n") else " ") + body_of(note)
        before = note
    is_cut = notes[-1].more and (notes[-1].seq, notes[-1].part + 1) not in served
    return (f"{text} {ELLIPSIS}" if is_cut else text).removeprefix(" ")
