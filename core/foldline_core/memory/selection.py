"""Chooses the part of a memory that is worth most within a number of tokens."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from foldline_core.memory.layout import (
    goal_lines,
    holds,
    inert,
    is_chinese,
    lay_out,
    line_tokens,
    owner_prefix,
    pin_line,
)
from foldline_core.memory.rollup import roll_up
from foldline_core.memory.snapshot import Fact, Goal, Memory, Pin
from foldline_core.memory.worth import Ranked, ranked
from foldline_core.tokens import Count

# Shares of the allowance that each part gets before the rest compete.
GOAL_SHARE = 0.35
SUBGOAL_SHARE = 0.1
TITLES_SHARE = 0.2
PINS_SHARE = 0.6
UNSTRESSED_PINS_SHARE = 0.25

GOAL_TAIL_SHARE = 0.25
MIN_TWO_ENDED_CHARS = 400

FILL_ROUNDS = 3
FILLED_SHARE = 0.97
MAX_CHARS_PER_TOKEN = 12
ELLIPSIS = " …"


class Selection(NamedTuple):
    memory: Memory
    lines: list[str]


def select(memory: Memory, allowance: int, count: Count, shown: str = "") -> Selection:
    """The lines cost at most `allowance`, counted one by one. Topics may be rolled up and goals clipped."""
    chinese, shown = is_chinese(memory), shown.lower()
    frame, kept = _frame(memory, allowance, count)
    waiting = ranked(frame, kept, count, shown)
    taken: list[Ranked] = []
    sure = {id(pin) for pin in kept}

    def measure() -> tuple[Selection, int]:
        part = _part(frame, sure | {id(held.entry) for held in taken})
        lines = lay_out(part, shown, chinese=chinese)
        return Selection(part, lines), allowance - sum(line_tokens(line, count) for line in lines)

    selection, slack = measure()
    for _ in range(FILL_ROUNDS):
        if not waiting or slack <= allowance * (1 - FILLED_SHARE):
            break
        before = len(taken)
        waiting = _fill(waiting, taken, slack, shown, sure, count)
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


def keep_ends(text: str, chars: int) -> str:
    """At most about `chars`, cut between words. Of a text with room for both, the start and the end."""
    if len(text) <= chars:
        return text
    tail_chars = int(chars * GOAL_TAIL_SHARE) if chars >= MIN_TWO_ENDED_CHARS else 0
    head, tail = text[: chars - tail_chars], text[len(text) - tail_chars :]
    whole_words = head.rpartition(" ")[0]
    head = (whole_words if len(whole_words) > len(head) // 2 else head).rstrip() + ELLIPSIS
    tail = tail.partition("\n" if "\n" in tail[: tail_chars // 2] else " ")[2] or tail
    return f"{head}\n{tail}" if tail else head


def clip_goal(goal: Goal, allowance: int, count: Count) -> Goal | None:
    """As many of its words as fit; None if too few do."""
    size = min(len(goal.text), allowance * MAX_CHARS_PER_TOKEN)
    while size > 0:
        clipped = replace(goal, text=keep_ends(goal.text, size))
        tokens = sum(line_tokens(line, count) for line in goal_lines("Goal", clipped))
        if tokens <= allowance:
            return clipped
        size = min(size - 1, size * allowance // (tokens + 1))
    return None


def first_pins(pins: Sequence[Pin], room: float, unstressed_room: float, count: Count) -> list[Pin]:
    """Those that fit in `room`: what the user stressed, then the others within a room of their own. Newest first."""
    kept = []
    for pin in sorted(pins, key=lambda pin: (pin.reason != "stressed", -pin.seq)):
        tokens = line_tokens(pin_line(pin), count)
        unstressed = 0 if pin.reason == "stressed" else tokens
        if tokens <= room and unstressed <= unstressed_room:
            kept.append(pin)
            room, unstressed_room = room - tokens, unstressed_room - unstressed
    return kept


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
    return frame, first_pins(memory.pins, allowance * PINS_SHARE, allowance * UNSTRESSED_PINS_SHARE, count)


def _shed(frame: Memory) -> Memory:
    """One step down, for when the shares together are more than there is."""
    if frame.former_goals or frame.subgoal:
        return replace(frame, former_goals=(), subgoal=None)
    if len(frame.topics) > 1:
        return replace(frame, topics=roll_up(frame.topics, 0, len))
    if frame.topics:
        return replace(frame, topics=())
    return replace(frame, pins=frame.pins[1:]) if frame.pins else replace(frame, goal=None)


def _fill(
    waiting: list[Ranked], taken: list[Ranked], room: int, shown: str, sure: set[int], count: Count
) -> list[Ranked]:
    """Moves into `taken` what seems to fit in `room`, and gives the rest. The entries in `sure` need no room."""
    chosen = sure | {id(held.entry) for held in taken}
    opened = {(held.entry.owner, held.entry.label) for held in taken if isinstance(held.entry, Fact)}
    owners = {owner for owner, _ in opened}
    rest = []
    for candidate in waiting:
        entry, tokens, within = candidate
        if isinstance(entry, Fact):
            if id(within) in chosen:
                tokens = 0
            elif shown and holds(shown, entry):
                continue
            elif (entry.owner, entry.label) in opened:
                tokens = line_tokens(inert(entry.value), count)
            elif entry.owner and entry.owner not in owners:
                tokens += line_tokens(owner_prefix(entry), count) - 1
        if tokens > room:
            rest.append(candidate)
            continue
        room -= tokens
        taken.append(Ranked(entry, tokens))
        chosen.add(id(entry))
        if tokens and isinstance(entry, Fact):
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
