"""Ranks the entries of a memory by what each adds to those before it."""

import heapq
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from foldline_core.memory.layout import labelled, line_tokens, mentions, note_line, pin_line
from foldline_core.memory.snapshot import Fact, Memory, Note, Pin
from foldline_core.tokens import Count

PIN_WORTH = 0.5
# For the facts of an order or a file that the latest turns name.
TOPICAL_GAIN = 2.0
ARCHIVED_NOTE_SHARE = 0.8
# What a fact still tells when its identifier is there already, under another label.
REPEATED_SHARE = 0.15
# An entry this many turns old has lost half of what age can take, and age never takes more than `AGE_SHARE`.
HALF_LIFE_TURNS = 30
AGE_SHARE = 0.5
# A sentence may restate a fact of this many turns before.
RESTATED_TURNS = 8
# Ranking by worth per token alone would favour scraps over sentences.
COST_EXPONENT = 0.8


class Ranked(NamedTuple):
    entry: Note | Fact | Pin
    tokens: int
    within: Note | Pin | None = None
    """Of a fact: a sentence ranked before it that says it, so that it costs nothing beside that one."""


class _Candidate(NamedTuple):
    entry: Note | Fact | Pin
    tokens: int
    worth: float
    """Apart from the values that it gives."""
    facts: list[Fact]


def ranked(memory: Memory, certain: Iterable[Pin], count: Count, shown: str) -> list[Ranked]:
    """Best first, without the `certain` pins. A value counts once, for the first entry that gives it.

    `shown` is the lower-case text served beside the memory, which tells what the talk is about now.
    """
    now = f"{shown}\n{memory.subgoal.text.lower()}" if memory.subgoal else shown
    owners = {fact.owner for fact in memory.facts if fact.owner_kind}
    topical = {owner for owner in owners if mentions(now, owner.lower().lstrip("#"))}
    unsaid: dict[Hashable, float] = {}
    for fact in memory.facts:
        worth = _aged(memory, fact.weight, fact.seq) * (TOPICAL_GAIN if fact.owner in topical else 1)
        unsaid[_key(fact)] = max(unsaid.get(_key(fact), 0), worth)
    order: list[Ranked] = []
    placed: set[int] = set()

    def rank(candidate: _Candidate) -> float:
        worth = candidate.worth
        for fact in candidate.facts:
            worth += unsaid.get(_key(fact), 0)
        return float(-worth / max(1, candidate.tokens) ** COST_EXPONENT)

    def settle(entry: Note | Fact | Pin, facts: list[Fact]) -> None:
        placed.add(id(entry))
        if isinstance(entry, Fact):
            unsaid.pop(entry.owner, None)
        for fact in facts:
            unsaid.pop(_key(fact), None)
            if id(fact) not in placed and not isinstance(entry, Fact):
                placed.add(id(fact))
                order.append(Ranked(fact, line_tokens(labelled(fact), count), entry))

    candidates = list(_candidates(memory, count))
    given = {id(pin) for pin in certain}
    for candidate in candidates:
        if id(candidate.entry) in given:
            settle(candidate.entry, candidate.facts)
    heap = [(rank(candidate), -candidate.entry.seq, at) for at, candidate in enumerate(candidates)]
    heapq.heapify(heap)
    while heap:
        was, age, at = heapq.heappop(heap)
        candidate = candidates[at]
        if id(candidate.entry) in placed:
            continue
        if candidate.facts and (fallen := rank(candidate)) > was:
            heapq.heappush(heap, (fallen, age, at))
        else:
            order.append(Ranked(candidate.entry, candidate.tokens))
            settle(candidate.entry, candidate.facts)
    return order


def _key(fact: Fact) -> Hashable:
    return fact.value if fact.kind in ("id", "path", "name") else id(fact)


def _aged(memory: Memory, weight: float, seq: int) -> float:
    age = max(0, memory.through_seq - seq)
    return weight * (1 - AGE_SHARE * age / (age + HALF_LIFE_TURNS))


def _candidates(memory: Memory, count: Count) -> Iterator[_Candidate]:
    nearby: dict[int, list[Fact]] = {}
    for fact in memory.facts:
        worth = _aged(memory, fact.weight, fact.seq) * REPEATED_SHARE
        yield _Candidate(fact, line_tokens(labelled(fact), count), worth, [fact])
        for stretch in (fact.seq // RESTATED_TURNS, fact.seq // RESTATED_TURNS + 1):
            nearby.setdefault(stretch, []).append(fact)

    def sentence(entry: Note | Pin, weight: float, line: str) -> _Candidate:
        said = [fact for fact in nearby.get(entry.seq // RESTATED_TURNS, ()) if fact.value in entry.text]
        said = [fact for fact in said if len(fact.value) > 1 and (fact.seq == entry.seq or fact.kind != "attribute")]
        return _Candidate(entry, line_tokens(line, count), _aged(memory, weight, entry.seq), said)

    for pin in memory.pins:
        yield sentence(pin, PIN_WORTH, pin_line(pin))
    # Squared, or a slight sentence would win by being short.
    for note in memory.working:
        yield sentence(note, note.weight**2, note_line(note))
    for topic in memory.topics:
        for note in topic.notes:
            yield sentence(note, note.weight**2 * ARCHIVED_NOTE_SHARE, note_line(note))
