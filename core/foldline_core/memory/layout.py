"""Writes the chosen lines as text: a dated log in turn order, followed by the few lines that change often.

An entry of the log looks like `[12, Tue 2025-03-04] user: My budget is $900.` Remembered text never starts a line, so
it cannot pose as another turn. The labels that Foldline adds are always in English.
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
    CALLER,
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
"""A model's note shows its range of turns only if that reaches back further than this. Set by hand."""
DATED_CHARS = 600
"""How much of a quotation is searched for a word such as "tomorrow". This only bounds the work."""

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_MEMORY_TAG = re.compile(r"<(?=\s{0,20}/?\s{0,20}memory)", re.IGNORECASE)
_TURN_NUMBER = re.compile(r"(?<=\n)(?=\s*\[\d+[,\]])")


@lru_cache(maxsize=20_000)
def inert(text: str) -> str:
    """Return the text on one line, escaped so that it cannot open or close the tag around the memory."""
    return _MEMORY_TAG.sub("&lt;", " ".join(text.replace("\0", "").split()))


@lru_cache(maxsize=20_000)
def _indented(text: str) -> str:
    """Escape a person's words as `inert` does, but keep their line breaks, since they may hold code or a list.

    Further lines are indented, and one that looks like the start of a log entry gets a "> " in front.
    """
    lines = [line.rstrip() for line in text.replace("\0", "").splitlines() if line.strip()]
    text = _TURN_NUMBER.sub("> ", "\n".join(lines))
    return _MEMORY_TAG.sub("&lt;", text.replace("\n", f"\n{INDENT}"))


def body_of(note: Note) -> str:
    """Return a note's text as it is served, without its turn number and label."""
    text = _indented(note.text) if note.kind in ("words", "pasted") else inert(note.text)
    if note.also and note.also[0] < note.seq - NEAR_TURNS and note.section not in STATE_SECTIONS:
        return f"{text} [{_turns(note)}]"
    return f"{text} [and {note.repeats} earlier turns like it]" if note.repeats else text


def label_of(note: Note) -> str:
    """Return the label before a note's text: the speaker, or "note" for a model's words, which are no quotation."""
    if note.author == LOCAL:
        return inert(note.speaker)
    if note.author == CALLER:
        return f"{inert(note.speaker)} (corrected)" if note.speaker else "corrected"
    section = f" ({note.section})" if note.section in LASTING_SECTIONS else ""
    origin = f" from {inert(note.speaker)} output" if note.speaker else ""
    return f"note{section}{origin}"


def needs_own_date(line: Line) -> bool:
    """Return whether the line shows its date even if the entry before it has the same one.

    Pins, goals and words such as "tomorrow" do, so that the reader need not search back for their day.
    """
    note = line.note
    if not note.date or (note.part > 1 and line.claim == "goal"):
        return False
    if line.claim in ("pin", "goal"):
        return True
    return note.kind == "words" and "relative_day" in cues_in(note.text[:DATED_CHARS])


def log_lines(lines: Sequence[Line]) -> list[str]:
    """Return the log, with one entry for each speaker or call of a turn, and the date wherever it changes.

    A model's notes on the state of the work form one block, placed after the last turn that the model had read.
    Plan items are left to `closing_lines`.
    """
    written: list[str] = []
    day = ""
    served = {line.note.key for line in lines}
    state = [line.note for line in lines if is_state(line.note)]
    logged = _without_needless_headings([line for line in lines if not is_state(line.note)])
    for _, found in groupby(logged, key=_entry_key):
        entry = list(found)
        notes = [line.note for line in entry]
        first = notes[0]
        if state and first.seq > _as_of(state):
            written += _state_block(state)
            state = []
        if first.kind in DETAILS:
            written.append(INDENT + _details(notes))
        elif first.kind != "plan":
            is_dated = bool(first.date) and (first.date != day or any(map(needs_own_date, entry)))
            written.append(_entry_prefix(first, is_dated=is_dated) + _entry_text(notes, served))
            day = first.date or day
    return [*written, *_state_block(state)]


def closing_lines(memory: Memory, lines: Sequence[Line], shown: str) -> list[str]:
    """Return the lines after the log: which request is being worked on, any sub-goal, and the plan.

    They change often, so they come last, where a change leaves the log in the provider's prompt cache. `shown` is the
    text of the turns served beside the memory, which need not be repeated.
    """
    written = []
    goal, subgoal = memory.goal, memory.subgoal
    if goal and goal.steps and any(line.note.seq == goal.seq for line in lines):
        last_spoken = max((line.note.seq for line in lines if line.note.kind == "words"), default=0)
        caveat = " The user's later words may have changed it." if last_spoken > goal.seq else ""
        written.append(f"The work in hand began with the request in turn {goal.seq}.{caveat}")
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
    """Return whether this is a model's note on the state of the agent's work."""
    return note.section in STATE_SECTIONS


def _as_of(notes: Sequence[Note]) -> int:
    """Return the last turn that the author of these notes had read."""
    return max(max(note.written, note.seq) for note in notes)


def _state_block(notes: Sequence[Note]) -> Iterator[str]:
    if notes:
        yield f"State of the work as it was at turn {_as_of(notes)}, by a model's notes:"
    for note in sorted(notes, key=lambda note: STATE_SECTIONS.index(note.section)):
        yield f"{INDENT}{note.section} [{_turns(note)}]: {body_of(note)}"


def _without_needless_headings(lines: Sequence[Line]) -> Iterator[Line]:
    """Leave out each heading whose title the next line contains anyway."""
    for index, line in enumerate(lines):
        if isinstance(line.source, Topic):
            following = lines[index + 1].note.text if index + 1 < len(lines) else ""
            if line.note.text.rstrip(f" {ELLIPSIS}").lower() in following.lower():
                continue
        yield line


def _entry_key(line: Line) -> tuple[object, ...]:
    """Return a key that neighbouring lines share if they form one entry of the log."""
    note = line.note
    if note.kind in DETAILS:
        return note.seq, "details"
    if note.kind == "plan":
        return note.seq, "plan", label_of(note)
    # Each call is an entry of its own, while one speaker's quotations run together.
    return note.seq, "entry", label_of(note), note.part if note.kind == "call" else 0


def _details(notes: Sequence[Note]) -> str:
    """Return a call's details on one line, as `label: values; label: values`."""
    runs = (list(run) for _, run in groupby(notes, key=label_of))
    return "; ".join(f"{label_of(run[0])}: {_values(run)}" for run in runs)


def _values(notes: Sequence[Note]) -> str:
    """Join the details under one label: a field's values with commas, and a text's excerpts with ellipses."""
    if not notes[0].more:
        return ", ".join(map(body_of, notes))
    *earlier, last = map(body_of, notes)
    return f" {ELLIPSIS} ".join([*(text.rstrip(f" {ELLIPSIS}") for text in earlier), last])


def _entry_prefix(note: Note, *, is_dated: bool) -> str:
    day = f", {with_weekday(note.date)}" if is_dated else ""
    label = label_of(note)
    return f"[{note.seq}{day}] {label}: " if label else f"[{note.seq}{day}] "


def with_weekday(iso: str) -> str:
    """Put the weekday before an ISO date. A reader needs it to work out a phrase such as "next Friday"."""
    with suppress(ValueError):
        return f"{_WEEKDAYS[date.fromisoformat(iso).weekday()]} {iso}"
    return inert(iso)


def _entry_text(notes: Sequence[Note], served: Container[Key]) -> str:
    """Join the notes of one entry. In a quotation, an ellipsis marks each place where words were left out."""
    if notes[0].kind not in QUOTATIONS:
        separator = "; " if notes[0].author == LOCAL else " "
        return separator.join(map(body_of, notes))
    text, before = "", None
    for note in notes:
        if note.part > 1 and (note.seq, note.part - 1) not in served:
            text += f" {ELLIPSIS}"
        text += (f"\n{INDENT}" if before and before.text.endswith("\n") else " ") + body_of(note)
        before = note
    is_cut = notes[-1].more and (notes[-1].seq, notes[-1].part + 1) not in served
    return (f"{text} {ELLIPSIS}" if is_cut else text).removeprefix(" ")
