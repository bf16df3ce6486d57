"""Finds the changes between two memories that a person should approve: amounts, doses, dates and clauses."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from foldline_core.memory.current import slot
from foldline_core.memory.layout import inert, labelled, mentions
from foldline_core.memory.snapshot import Memory
from foldline_worker.local.sentences import Sentence, overlap, sentences_in, shorten

QUOTE_CHARS = 160
TEXT_CHARS = 8_000
SAME_STATEMENT_OVERLAP = 0.6
SAME_CLAUSE_OVERLAP = 0.8

_KINDS = {"money": "amount", "quantity": "amount", "dose": "dose", "date": "date", "time": "time"}
_CLAUSE_NUMBER = re.compile(
    r"\b(?:clause|section|article|paragraph) \d{1,4}(?:\.\d{1,3}){0,4}(?:\([a-z]\))?|§ ?\d{1,4}(?:\.\d{1,3}){0,4}"
    r"|第[\d.一二三四五六七八九十百]{1,8}[条款]",
    re.IGNORECASE,
)
_OBLIGATION = re.compile(
    r"\b(?:shall(?! (?:i|we)\b)|liable|indemnif|is obliged|agrees? (?:not )?to|clause|non-refundable)|应当|不得|违约"
    r"|条款",
    re.IGNORECASE,
)


class _Mention(NamedTuple):
    kind: str
    value: str
    seq: int
    sentence: Sentence


def sensitive_changes(old: Memory, new: Memory) -> list[str]:
    """Each amount, dose, date or clause of `old` that `new` drops or changes, in words. A move is no change."""
    held = list(_mentions(new))
    kept = {(mention.kind, _normal(mention.value)) for mention in held}
    changes: dict[tuple[str, str], str] = {}

    successors = {slot(fact): fact for fact in new.facts if not fact.many}
    unchanged = {(slot(fact), _normal(fact.value)) for fact in new.facts}
    for fact in old.facts:
        now = successors.get(slot(fact))
        kind = next(_values(fact.value), (fact.kind if fact.kind in ("amount", "date") else "", ""))[0]
        if not kind or (slot(fact), _normal(fact.value)) in unchanged:
            continue
        what = inert(f"{fact.owner} {fact.label}")
        if now:
            change = f"Changed the {kind} {fact.value} ({what}, turn {fact.seq}) to {now.value} (turn {now.seq})."
            changes[kind, _normal(fact.value)] = change
        elif not any(_values(fact.value)) and not _is_anywhere(fact.value, new):
            changes[kind, _normal(fact.value)] = f"Dropped the {kind} {fact.value} ({what}, turn {fact.seq})."

    before = list(_mentions(old))
    known = {(mention.kind, _normal(mention.value), mention.sentence.text) for mention in before}
    fresh = [now for now in held if (now.kind, _normal(now.value), now.sentence.text) not in known]
    texts = {mention.sentence.text for mention in held}
    for was in before:
        key = (was.kind, _normal(was.value))
        if was.sentence.text not in texts and key not in changes and (change := _fate(was, key in kept, fresh)):
            changes[key] = change
    return list(changes.values())


def _fate(was: _Mention, is_kept: bool, fresh: list[_Mention]) -> str:
    """Of a value whose sentence is gone. Empty if it lives on in other words."""
    alike = [
        (share, now)
        for now in fresh
        if now.kind == was.kind and (share := overlap(was.sentence.terms, now.sentence.terms)) >= SAME_STATEMENT_OVERLAP
    ]
    quote = f'"{shorten(was.sentence.text, QUOTE_CHARS)}"'
    if was.value == was.sentence.text and was.kind == "clause":
        same = [now for share, now in alike if share >= SAME_CLAUSE_OVERLAP]
        if any(now.sentence.negations == was.sentence.negations for now in same):
            return ""
        if alike:
            return (
                f'Changed the clause {quote} (turn {was.seq}) to "{shorten(alike[0][1].sentence.text, QUOTE_CHARS)}".'
            )
        return f"Dropped the clause {quote} (turn {was.seq})."
    rivals = [now for _, now in alike if not is_kept or now.seq == was.seq]
    if rivals and all(_normal(now.value) != _normal(was.value) for now in rivals):
        own = {_normal(value) for _, value in _sentence_values(was.sentence)}
        others = [now for now in rivals if _normal(now.value) not in own]
        if others:
            return f"Changed the {was.kind} {was.value} to {others[0].value} in {quote} (turn {was.seq})."
    return "" if is_kept else f"Dropped the {was.kind} {was.value} of {quote} (turn {was.seq})."


def _texts(memory: Memory) -> Iterator[tuple[int, str]]:
    for entry in (memory.goal, *memory.former_goals, *memory.pins, *memory.notes):
        if entry:
            yield entry.seq, entry.text[:TEXT_CHARS]
    for fact in memory.facts:
        yield fact.seq, labelled(fact)[:TEXT_CHARS]


def _is_anywhere(value: str, memory: Memory) -> bool:
    return any(mentions(text, value) for _, text in _texts(memory))


def _mentions(memory: Memory) -> Iterator[_Mention]:
    for seq, text in _texts(memory):
        for sentence in sentences_in(text):
            for kind, value in _sentence_values(sentence):
                yield _Mention(kind, value, seq, sentence)
            if _OBLIGATION.search(sentence.text) and not sentence.is_question:
                yield _Mention("clause", sentence.text, seq, sentence)


def _values(text: str) -> Iterator[tuple[str, str]]:
    for sentence in sentences_in(text[:TEXT_CHARS]):
        yield from _sentence_values(sentence)


def _sentence_values(sentence: Sentence) -> Iterator[tuple[str, str]]:
    yield from ((_KINDS[value.shape], value.text) for value in sentence.values if value.shape in _KINDS)
    yield from (("clause", number) for number in _CLAUSE_NUMBER.findall(sentence.text))


def _normal(value: str) -> str:
    return re.sub(r"\s|,(?= |\d{3})|\.00\b|(?<=\d)(?:st|nd|rd|th)\b|^the ", "", value.casefold())
