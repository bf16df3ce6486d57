"""Tests a model's claim, which may be a paraphrase, against the turns that it is said to come from."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from foldline_core.language.cues import cues_in
from foldline_core.language.numbers import numbers_in, numbers_meant
from foldline_core.language.sentences import ends_of, sentences
from foldline_core.language.terms import key_terms, terms, word_count
from foldline_core.language.values import find_values
from foldline_core.turns import Turn

TURN_CHARS = 200_000
"""Of a longer turn only the ends are searched, and a claim about it gets the benefit of the doubt."""
COMPARED_CHARS = 20_000
# Shares of a claim's terms.
SOURCE_SHARE = 0.5
GROUNDED_SHARE = 0.25
FEWEST_JUDGED_WORDS = 3
NEAR_TURNS = 2
"""A claim may draw on the turns this near to the one that it cites."""

_ISO_DATE = re.compile(r"\d{4}-\d\d(?:-\d\d)?|\d{4}年")
_CLAUSE_END = re.compile("[,;，；、]")


class Doubt(NamedTuple):
    kind: Literal["contradicted", "unsupported"]
    reason: str


class Evidence:
    """One span of raw turns, with `known`: text from outside it that a claim may also draw on."""

    def __init__(self, turns: Sequence[Turn], known: Iterable[str]) -> None:
        self._texts = {turn.seq: _whole_text(turn) for turn in turns}
        self._clipped = {turn.seq for turn in turns if turn.clipped or len(self._texts[turn.seq]) > TURN_CHARS // 2}
        self._is_dated = any(turn.created_at for turn in turns)
        self._known = "\n".join(known).lower()
        self._all = "\n".join([*self._texts.values(), self._known])

    @cached_property
    def _numbers(self) -> set[str]:
        return numbers_meant(self._all)

    @cached_property
    def _terms(self) -> set[str]:
        return {term for text in (*self._texts.values(), self._known) for term in terms(text[:COMPARED_CHARS])}

    def doubt(self, text: str, seq: int) -> Doubt | None:
        near = range(seq - NEAR_TURNS, seq + NEAR_TURNS + 1)
        if text.lower() in self._texts.get(seq, "") or not self._clipped.isdisjoint(near):
            return None
        claim = _ISO_DATE.sub("", text) if self._is_dated else text
        words = frozenset(term for term in key_terms(claim) if not any(map(str.isdigit, term)))
        said = (sentence for at in near for sentence in sentences(self._texts.get(at, "")[:COMPARED_CHARS]))
        sources = [
            sentence for sentence in said if words and len(words & key_terms(sentence)) >= SOURCE_SHARE * len(words)
        ]
        if novel := self._novel_values(claim):
            kind: Literal["contradicted", "unsupported"] = "contradicted" if sources else "unsupported"
            return Doubt(kind, f"no turn has {', '.join(novel)}")
        if sources and all(_is_reversed(claim, source) for source in sources):
            return Doubt("contradicted", "the turn says the opposite")
        if word_count(words) >= FEWEST_JUDGED_WORDS and len(words & self._terms) < GROUNDED_SHARE * len(words):
            return Doubt("unsupported", "no turn speaks of this")
        return None

    def _novel_values(self, claim: str) -> list[str]:
        names = [found.text for found in find_values(claim) if found.kind in ("id", "path")]
        novel = [name for name in names if name.lower().lstrip("#") not in self._all]
        numbers = sorted(numbers_in(claim) - self._numbers)
        return [*novel, *(number for number in numbers if not any(number in name for name in names))]


def _is_reversed(claim: str, source: str) -> bool:
    """One denies what the other states. Only the clauses that they share count."""
    if "question" in cues_in(source):
        return False
    return _denies(claim, key_terms(source)) != _denies(source, key_terms(claim))


def _denies(sentence: str, other: frozenset[str]) -> bool:
    denials = (key_terms(clause) for clause in _CLAUSE_END.split(sentence) if "negation" in cues_in(clause))
    return any(denied and len(denied & other) >= SOURCE_SHARE * len(denied) for denied in denials)


def _whole_text(turn: Turn) -> str:
    message = turn.message
    parts = [message.name, message.text, *(f"{call.name} {call.arguments}" for call in message.calls)]
    text = "\n".join([*parts, *(result.text for result in message.results)])
    return ends_of(text, TURN_CHARS).replace("\0", "").lower()
