"""Chooses the part of a memory that is worth most within a number of tokens."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from foldline_core.memory.layout import (
    goal_lines,
    holds,
    inert,
    is_chinese,
    labelled,
    lay_out,
    line_tokens,
    note_line,
    owner_prefix,
)
from foldline_core.memory.rollup import roll_up
from foldline_core.memory.snapshot import Fact, Goal, Memory, Note, Pin
from foldline_core.tokens import Count

# Shares of the allowance that each part gets before the rest compete.
GOAL_SHARE = 0.35
SUBGOAL_SHARE = 0.1
TITLES_SHARE = 0.25
STRESSED_PINS_SHARE = 0.6
PINS_SHARE = 0.25

PIN_WORTH = 1.0
ARCHIVED_NOTE_WORTH = 0.7
# An entry this many turns old has lost half of what age can take, and age never takes more than `AGE_SHARE`.
HALF_LIFE_TURNS = 40
AGE_SHARE = 0.5
# Ranking by worth per token alone would favour scraps.
COST_EXPONENT = 0.7
FILL_ROUNDS = 3
FILLED_SHARE = 0.97
MAX_CHARS_PER_TOKEN = 12
ELLIPSIS = " …"


class _Candidate(NamedTuple):
    rank: float
    tokens: int
    entry: Note | Fact | Pin


class Selection(NamedTuple):
    memory: Memory
    lines: list[str]


def select(memory: Memory, allowance: int, count: Count, shown: str = "") -> Selection:
    """The lines cost at most `allowance`, counted one by one. Topics may be rolled up and goals clipped."""
    chinese, shown = is_chinese(memory), shown.lower()
    frame, kept = _frame(memory, allowance, count)
    waiting = _candidates(frame, kept, count)
    taken: list[_Candidate] = []

    def measure() -> tuple[Selection, int]:
        part = _part(frame, {id(entry) for entry in (*kept, *(candidate.entry for candidate in taken))})
        lines = lay_out(part, shown, chinese=chinese)
        return Selection(part, lines), allowance - sum(line_tokens(line, count) for line in lines)

    selection, slack = measure()
    for _ in range(FILL_ROUNDS):
        if not waiting or slack <= allowance * (1 - FILLED_SHARE):
            break
        before = len(taken)
        waiting = _fill(waiting, taken, slack, "\n".join([*selection.lines, shown]).lower() if shown else "", count)
        if len(taken) == before:
            break
        selection, slack = measure()
    while slack < 0:
        if taken:
            while taken and slack < 0:
                slack += taken.pop().tokens
        else:
            frame = _shed(frame)
        selection, slack = measure()
    return selection


def clip_goal(goal: Goal, allowance: int, count: Count) -> Goal | None:
    """Its opening words, as many as fit; None if too few do."""
    text = goal.text
    size = min(len(text), allowance * MAX_CHARS_PER_TOKEN)
    while size > 0:
        head = text[:size]
        if size < len(text):
            whole_words = head.rpartition(" ")[0]
            head = (whole_words if len(whole_words) > size // 2 else head).rstrip() + ELLIPSIS
        clipped = replace(goal, text=head)
        tokens = sum(line_tokens(line, count) for line in goal_lines("Goal", clipped))
        if tokens <= allowance:
            return clipped
        size = min(size - 1, size * allowance // (tokens + 1))
    return None


def first_pins(pins: Sequence[Pin], stressed_room: float, room: float, count: Count) -> list[Pin]:
    """What the user stressed, newest first, within `stressed_room`; then the others while all fit in `room`."""
    kept, used = [], 0
    for pin in sorted(pins, key=lambda pin: (pin.reason != "stressed", -pin.seq)):
        tokens = _pin_tokens(pin, count)
        if used + tokens <= (stressed_room if pin.reason == "stressed" else room):
            kept.append(pin)
            used += tokens
    return kept


def _pin_tokens(pin: Pin, count: Count) -> int:
    return line_tokens(f"[{pin.seq}] {inert(pin.text)}", count)


def _frame(memory: Memory, allowance: int, count: Count) -> tuple[Memory, list[Pin]]:
    """The memory with its goals and titles cut to their shares, and the pins that need not compete."""
    aside = int(allowance * SUBGOAL_SHARE)
    formers = (clip_goal(goal, aside // len(memory.former_goals), count) for goal in memory.former_goals)
    frame = replace(
        memory,
        goal=memory.goal and clip_goal(memory.goal, int(allowance * GOAL_SHARE), count),
        subgoal=memory.subgoal and clip_goal(memory.subgoal, aside, count),
        former_goals=tuple(filter(None, formers)),
        topics=roll_up(memory.topics, int(allowance * TITLES_SHARE), count),
    )
    return frame, first_pins(memory.pins, allowance * STRESSED_PINS_SHARE, allowance * PINS_SHARE, count)


def _shed(frame: Memory) -> Memory:
    """One step down, for when the shares together are more than there is."""
    if frame.former_goals or frame.subgoal:
        return replace(frame, former_goals=(), subgoal=None)
    if len(frame.topics) > 1:
        return replace(frame, topics=roll_up(frame.topics, 0, len))
    if frame.topics:
        return replace(frame, topics=())
    return replace(frame, pins=frame.pins[1:]) if frame.pins else replace(frame, goal=None)


def _candidates(memory: Memory, kept: Sequence[Pin], count: Count) -> list[_Candidate]:
    """Best first. A sentence is worth the facts in it too, as they then cost nothing."""

    def aged(weight: float, seq: int) -> float:
        age = max(0, memory.through_seq - seq)
        return weight * (1 - AGE_SHARE * age / (age + HALF_LIFE_TURNS))

    def candidate(entry: Note | Fact | Pin, worth: float, tokens: int) -> _Candidate:
        return _Candidate(worth / max(1, tokens) ** COST_EXPONENT, tokens, entry)

    of_turn: dict[int, list[Fact]] = {}
    found = []
    for fact in memory.facts:
        of_turn.setdefault(fact.seq, []).append(fact)
        found.append(candidate(fact, aged(fact.weight, fact.seq), line_tokens(labelled(fact), count)))

    def sentence(entry: Note | Pin, weight: float, tokens: int) -> _Candidate:
        within = [fact.weight for fact in of_turn.get(entry.seq, ()) if fact.value in entry.text]
        return candidate(entry, aged(max(weight, sum(within)), entry.seq), tokens)

    archived = [note for topic in memory.topics for note in topic.notes]
    for notes, worth in ((memory.working, 1.0), (archived, ARCHIVED_NOTE_WORTH)):
        found += [sentence(note, note.weight**2 * worth, line_tokens(note_line(note), count)) for note in notes]
    sure = {id(pin) for pin in kept}
    found += [sentence(pin, PIN_WORTH, _pin_tokens(pin, count)) for pin in memory.pins if id(pin) not in sure]
    return sorted(found, key=lambda candidate: (-candidate.rank, -candidate.entry.seq))


def _fill(waiting: list[_Candidate], taken: list[_Candidate], room: int, said: str, count: Count) -> list[_Candidate]:
    """Moves into `taken` what seems to fit in `room`, and gives the rest."""
    opened = {(c.entry.owner, c.entry.label) for c in taken if isinstance(c.entry, Fact)}
    owners = {owner for owner, _ in opened}
    rest = []
    for candidate in waiting:
        _, tokens, entry = candidate
        if isinstance(entry, Fact):
            if said and holds(said, entry):
                continue
            if (entry.owner, entry.label) in opened:
                tokens = line_tokens(inert(entry.value), count)
            elif entry.owner and entry.owner not in owners:
                tokens += line_tokens(owner_prefix(entry), count) - 1
        if tokens > room:
            rest.append(candidate)
            continue
        room -= tokens
        taken.append(candidate)
        if isinstance(entry, Fact):
            opened.add((entry.owner, entry.label))
            owners.add(entry.owner)
    return rest


def _part(memory: Memory, chosen: set[int]) -> Memory:
    """Entries go by identity: hashing every field of each would take longer than all the rest."""
    return replace(
        memory,
        pins=tuple(pin for pin in memory.pins if id(pin) in chosen),
        topics=tuple(
            replace(topic, notes=tuple(note for note in topic.notes if id(note) in chosen)) for topic in memory.topics
        ),
        working=tuple(note for note in memory.working if id(note) in chosen),
        facts=tuple(fact for fact in memory.facts if id(fact) in chosen),
    )
