"""Flattens a memory into one list of lines in turn order, which is what selection and layout work on.

Pins, goals, facts and topic headings are all turned into notes here, so that later steps handle only one type.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from foldline_core.language.sentences import sentences
from foldline_core.memory.snapshot import CALLER, COPY_WEIGHT, DETAILS, LOCAL, Fact, Goal, Memory, Note, Pin, Topic

Claim = Literal["", "pin", "plan", "goal", "instructions", "test", "unread", "model"]
"""Why a line has priority for room, or "" if it competes by worth alone.

`unread` marks turns that came after a model's latest notes, and `model` marks those notes. See `selection.SHARES` for
the others.
"""
Source = Note | Fact | Pin | Goal | Topic

# These numbers were set by hand while reading sample output. The weights are on the scale of `Note.weight`.
TOPIC_WEIGHT = 0.4
"""The weight of a heading: less than a typical statement by a user, and more than a passing question."""
SHORTEST_HEADED_TOPIC = 8
"""The fewest turns for which code's title is served. In a shorter topic it only repeats the first line."""
UNQUOTED_WEIGHT = 0.6
"""The weight of a pin or a goal that no quotation holds. It matters once their reserved room is used up."""
AMENDING_TURNS = 4
"""How many of the user's latest turns during the work count as amendments to the goal, and share its priority."""
AMENDING_WEIGHT = 0.3
"""The least weight of an amendment or an unread line. Lighter notes are questions, courtesies or repeats."""
GOAL_PIECE_CHARS = 400
"""The size of the pieces into which an unquoted goal is split. Larger pieces are harder to fit."""


class Line(NamedTuple):
    """A note that can be served, with its origin and its priority."""

    note: Note
    source: Source
    """The note itself, or the entry of the memory that the note was made from."""
    claim: Claim = ""


def lines_of(memory: Memory) -> list[Line]:
    """Return everything in the memory that can be served, in turn order.

    A pin or a goal is served through the quotation that holds it, so that it keeps its place and its frames. It gets
    a line of its own only if there is no such quotation.
    """
    pins_by_turn: dict[int, list[Pin]] = {}
    for pin in memory.pins:
        pins_by_turn.setdefault(pin.seq, []).append(pin)
    goal_turns = _goal_turns(memory)
    quoted_pins: set[Pin] = set()
    # Turns that came after a model's notes may have made them out of date, so the notes must not crowd those out.
    last_read = max((note.written for note in memory.notes), default=0) or memory.through_seq

    lines = [Line(_heading(topic), topic) for topic in memory.topics if _has_heading(topic)]
    for note in memory.notes:
        pins = [pin for pin in pins_by_turn.get(note.seq, ()) if is_quoted_in(pin, note)]
        quoted_pins.update(pins)
        lines.append(Line(note, note, "pin" if pins else _claim_of(note, goal_turns, last_read)))
    for pin in memory.pins:
        if pin not in quoted_pins:
            note = Note(pin.text, pin.seq, "background", weight=UNQUOTED_WEIGHT, speaker=pin.speaker, date=pin.date)
            lines.append(Line(note, pin, "pin" if pin.reason == "stressed" else ""))
    for request in (memory.goal, *memory.former_goals):
        if request and request.text.strip() and not request.speaker:
            lines += _unquoted_request(request, "goal" if request is memory.goal else "")
    lines += (Line(_fact_note(fact), fact) for fact in memory.facts)
    return sorted(lines, key=_sort_key)


def _claim_of(note: Note, goal_turns: set[int], last_read: int) -> Claim:
    """Return the priority of a note that holds no pin. `last_read` is the last turn that a model has read."""
    if note.kind == "plan":
        return "plan"
    if note.author == CALLER:
        return "pin"
    if note.author != LOCAL and note.weight > COPY_WEIGHT:
        return "model"
    if note.claim:
        return note.claim
    if note.seq in goal_turns and note.kind in ("words", "pasted"):
        return "goal"
    if note.seq > last_read and note.kind not in DETAILS and note.weight >= AMENDING_WEIGHT:
        return "unread"
    return ""


def _goal_turns(memory: Memory) -> set[int]:
    """Return the goal's turn, and the latest turns in which the user may have amended it while the agent worked."""
    goal = memory.goal
    if not goal:
        return set()
    if not goal.steps:
        return {goal.seq}
    statements = (note for note in memory.notes if note.kind == "words" and note.weight >= AMENDING_WEIGHT)
    later_turns = sorted({note.seq for note in statements if note.seq > goal.seq})
    return {goal.seq, *later_turns[-AMENDING_TURNS:]}


def is_quoted_in(pin: Pin, note: Note) -> bool:
    return note.kind == "words" and note.seq == pin.seq and pin.text in note.text


def labelled(fact: Fact) -> str:
    """Return the fact's label and value as one phrase."""
    separator = ": " if fact.kind == "action" else " "
    return f"{fact.label}{separator}{fact.value}"


def _sort_key(line: Line) -> tuple[int, int, int]:
    """Order a turn's lines: the heading, then the notes made by code, then a model's notes."""
    if isinstance(line.source, Topic):
        return line.note.seq, 0, 0
    return line.note.seq, 1 if line.note.part else 2, line.note.part


def _has_heading(topic: Topic) -> bool:
    """Return whether the topic's title is worth serving.

    Code's title is a phrase taken out of context, so one with a figure in it could be mistaken for a current fact.
    """
    is_long = topic.last - topic.first + 1 >= SHORTEST_HEADED_TOPIC
    if not topic.title:
        return False
    return topic.author != LOCAL or (is_long and not any(map(str.isdigit, topic.title)))


def _heading(topic: Topic) -> Note:
    return Note(topic.title, topic.first, "background", weight=TOPIC_WEIGHT, speaker="Topic")


def _fact_note(fact: Fact) -> Note:
    kind = "" if fact.owner_kind.lower() in fact.owner.lower() else fact.owner_kind
    owner = f"{kind} {fact.owner}".strip()
    return Note(labelled(fact), fact.seq, "background", weight=min(1, fact.weight), speaker=owner or "fact")


def _unquoted_request(request: Goal, claim: Claim) -> Iterator[Line]:
    """Yield the lines of a goal that no quotation holds, in pieces so that a long one can be served in part."""
    pieces = [""]
    for sentence in sentences(request.text):
        if len(pieces[-1]) + len(sentence) > GOAL_PIECE_CHARS and pieces[-1].strip():
            pieces.append("")
        pieces[-1] += sentence
    for part, text in enumerate(pieces, 1):
        more = part < len(pieces)
        note = Note(
            text.lstrip(),
            request.seq,
            "background",
            weight=UNQUOTED_WEIGHT,
            speaker="user",
            kind="words",
            part=part,
            more=more,
        )
        yield Line(note, request, claim)
