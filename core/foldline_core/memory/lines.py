"""Everything in a memory that can be served, as one list in turn order."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from foldline_core.language.sentences import sentences
from foldline_core.memory.snapshot import COPY_WEIGHT, DETAILS, LOCAL, Fact, Goal, Memory, Note, Pin, Topic

Claim = Literal["", "pin", "plan", "goal", "instructions", "test", "unread", "model"]
Source = Note | Fact | Pin | Goal | Topic

TOPIC_WEIGHT = 0.4
"""A heading is worth less than a user's statement, and more than a passing question."""
SHORTEST_HEADED_TOPIC = 8
"""In turns. A title that code took from a shorter topic says no more than its first line."""
UNQUOTED_WEIGHT = 0.6
"""Of a pin or a goal that is in no quotation, where it is beyond its share of the room."""
AMENDING_TURNS = 4
AMENDING_WEIGHT = 0.3
"""Lighter words are a question, a courtesy or a repeat."""
GOAL_PASSAGE_CHARS = 400


class Line(NamedTuple):
    note: Note
    source: Source
    """The note itself, or the entry of the memory that the note was made from."""
    claim: Claim = ""


def lines_of(memory: Memory) -> list[Line]:
    """A pin or a goal is served as the quotation that holds it, so that it stands in order and in its frame."""
    pins: dict[int, list[Pin]] = {}
    for pin in memory.pins:
        pins.setdefault(pin.seq, []).append(pin)
    goal, requested, quoted = memory.goal, _request_turns(memory), set[Pin]()
    # What happened after a model's notes may have overtaken them, so it must not give way to them.
    unread_from = (max((note.written for note in memory.notes), default=0) or memory.through_seq) + 1
    lines = [Line(_heading(topic), topic) for topic in memory.topics if _is_headed(topic)]
    for note in memory.notes:
        claim: Claim = note.claim
        if held := [pin for pin in pins.get(note.seq, ()) if is_quoted_in(pin, note)]:
            quoted.update(held)
            claim = "pin"
        elif note.kind == "plan":
            claim = "plan"
        elif note.author != LOCAL and note.weight > COPY_WEIGHT:
            claim = "model"
        elif note.seq in requested and note.kind in ("words", "pasted") and not claim:
            claim = "goal"
        elif not claim and unread_from <= note.seq and note.kind not in DETAILS and note.weight >= AMENDING_WEIGHT:
            claim = "unread"
        lines.append(Line(note, note, claim))
    for pin in memory.pins:
        if pin not in quoted:
            note = Note(pin.text, pin.seq, "background", UNQUOTED_WEIGHT, pin.speaker, pin.date)
            lines.append(Line(note, pin, "pin" if pin.reason == "stressed" else ""))
    for request in (goal, *memory.former_goals):
        if request and not request.speaker:
            lines += _unquoted_request(request, "goal" if request is goal else "")
    lines += (Line(_fact_note(fact), fact) for fact in memory.facts)
    return sorted(lines, key=_place)


def _request_turns(memory: Memory) -> set[int]:
    """The goal's turn, and the latest in which the user spoke while the agent worked on it."""
    if not (goal := memory.goal):
        return set()
    said = (note for note in memory.notes if goal.steps and note.kind == "words" and note.weight >= AMENDING_WEIGHT)
    return {goal.seq, *sorted({note.seq for note in said if note.seq > goal.seq})[-AMENDING_TURNS:]}


def is_quoted_in(pin: Pin, note: Note) -> bool:
    return note.kind == "words" and note.seq == pin.seq and pin.text in note.text


def labelled(fact: Fact) -> str:
    return f"{fact.label}{':' if fact.kind == 'action' else ''} {fact.value}"


def _place(line: Line) -> tuple[int, int, int]:
    """Within a turn the heading comes first, then what code recorded, then what a model made of it."""
    if isinstance(line.source, Topic):
        return line.note.seq, 0, 0
    return line.note.seq, 1 if line.note.part else 2, line.note.part


def _is_headed(topic: Topic) -> bool:
    """Code's title is a phrase out of its frame, so one with a figure in it could pass for a current fact."""
    is_long = topic.last - topic.first + 1 >= SHORTEST_HEADED_TOPIC
    return topic.author != LOCAL or (is_long and not any(map(str.isdigit, topic.title)))


def _heading(topic: Topic) -> Note:
    return Note(topic.title, topic.first, "background", TOPIC_WEIGHT, "Topic")


def _fact_note(fact: Fact) -> Note:
    kind = "" if fact.owner_kind.lower() in fact.owner.lower() else fact.owner_kind
    return Note(labelled(fact), fact.seq, "background", min(1, fact.weight), f"{kind} {fact.owner}".strip() or "fact")


def _unquoted_request(request: Goal, claim: Claim) -> Iterator[Line]:
    """A goal that no worker of this release has quoted, in passages so that a long one can be cut."""
    passages = [""]
    for sentence in sentences(request.text):
        if len(passages[-1]) + len(sentence) > GOAL_PASSAGE_CHARS and passages[-1].strip():
            passages.append("")
        passages[-1] += sentence
    for part, text in enumerate(passages, 1):
        more = part < len(passages)
        note = Note(
            text.lstrip(), request.seq, "background", UNQUOTED_WEIGHT, "user", kind="words", part=part, more=more
        )
        yield Line(note, request, claim)
