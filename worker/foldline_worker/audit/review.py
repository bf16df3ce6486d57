"""Finds the changes between two memories that a person should approve: amounts, doses, dates and clauses."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from foldline_core.language.cues import cues_in
from foldline_core.language.sentences import sentences
from foldline_core.language.terms import key_terms, overlap
from foldline_core.language.values import find_values, mentions
from foldline_core.memory.current import fact_key
from foldline_core.memory.layout import inert
from foldline_core.memory.lines import labelled
from foldline_core.memory.snapshot import QUOTATIONS, Memory
from foldline_worker.audit.quotations import in_quotes

TEXT_CHARS = 8_000
SAME_STATEMENT_OVERLAP = 0.6
SAME_CLAUSE_OVERLAP = 0.8

_KINDS = {
    "amount": "amount",
    "percentage": "amount",
    "dose": "dose",
    "date": "date",
    "time": "time",
    "clause": "clause",
}


class _Mention(NamedTuple):
    kind: str
    value: str
    seq: int
    sentence: str


def sensitive_changes(old: Memory, new: Memory) -> list[str]:
    """Each amount, dose, date or clause of `old` that `new` drops or changes, in words. A move is no change."""
    held = list(_mentions(new))
    kept = {(mention.kind, _normal(mention.value)) for mention in held}
    changes: dict[tuple[str, str], str] = {}

    successors = {fact_key(fact): fact for fact in new.facts if not fact.many}
    unchanged = {(fact_key(fact), _normal(fact.value)) for fact in new.facts}
    for fact in old.facts:
        now = successors.get(fact_key(fact))
        kind = next(_values(fact.value), (fact.kind if fact.kind in ("amount", "date") else "", ""))[0]
        if not kind or (fact_key(fact), _normal(fact.value)) in unchanged:
            continue
        what = inert(f"{fact.owner} {fact.label}")
        if now:
            change = f"Changed the {kind} {fact.value} ({what}, turn {fact.seq}) to {now.value} (turn {now.seq})."
            changes[kind, _normal(fact.value)] = change
        elif not any(_values(fact.value)) and not _is_anywhere(fact.value, new):
            changes[kind, _normal(fact.value)] = f"Dropped the {kind} {fact.value} ({what}, turn {fact.seq})."

    before = list(_mentions(old))
    known = {(mention.kind, _normal(mention.value), mention.sentence) for mention in before}
    fresh = [now for now in held if (now.kind, _normal(now.value), now.sentence) not in known]
    texts = {mention.sentence for mention in held}
    for was in before:
        key = (was.kind, _normal(was.value))
        if was.sentence not in texts and key not in changes and (change := _fate(was, key in kept, fresh)):
            changes[key] = change
    return [*changes.values(), *_corrections(old, new)]


def _corrections(old: Memory, new: Memory) -> Iterator[str]:
    """A quotation drops nothing, but it may give another value than the earlier one that it is linked to."""
    earlier = {note.key: note for note in old.notes if note.part}
    for note in new.notes:
        given = list(_values(note.text)) if note.key not in earlier and note.kind in QUOTATIONS else []
        for was in (earlier[key] for key in (*note.revises, *note.resembles) if given and key in earlier):
            had = list(_values(was.text))
            for kind in dict.fromkeys(kind for kind, _ in had):
                olds, news = ({_normal(value): value for of, value in found if of == kind} for found in (had, given))
                if others := [value for normal, value in news.items() if normal not in olds]:
                    yield (
                        f"Turn {note.seq} may change the {kind} {', '.join(olds.values())} of {in_quotes(was.text)}"
                        f" (turn {was.seq}) to {', '.join(others)}."
                    )


def _fate(was: _Mention, is_kept: bool, fresh: list[_Mention]) -> str:
    """Of a value whose sentence is gone. Empty if it lives on in other words."""
    alike = [
        (share, now)
        for now in fresh
        if now.kind == was.kind
        and (share := overlap(key_terms(was.sentence), key_terms(now.sentence))) >= SAME_STATEMENT_OVERLAP
    ]
    quote = in_quotes(was.sentence)
    if was.value == was.sentence and was.kind == "clause":
        same = [now for share, now in alike if share >= SAME_CLAUSE_OVERLAP]
        if any(_is_negated(now.sentence) == _is_negated(was.sentence) for now in same):
            return ""
        if alike:
            return f"Changed the clause {quote} (turn {was.seq}) to {in_quotes(alike[0][1].sentence)}."
        return f"Dropped the clause {quote} (turn {was.seq})."
    rivals = [now for _, now in alike if not is_kept or now.seq == was.seq]
    if rivals and all(_normal(now.value) != _normal(was.value) for now in rivals):
        own = {_normal(value) for _, value in _values(was.sentence)}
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
        for sentence in map(str.strip, sentences(text)):
            for kind, value in _values(sentence):
                yield _Mention(kind, value, seq, sentence)
            if "obligation" in cues_in(sentence) and "question" not in cues_in(sentence):
                yield _Mention("clause", sentence, seq, sentence)


def _values(text: str) -> Iterator[tuple[str, str]]:
    return ((_KINDS[found.kind], found.text) for found in find_values(text[:TEXT_CHARS]) if found.kind in _KINDS)


def _is_negated(sentence: str) -> bool:
    return "negation" in cues_in(sentence)


def _normal(value: str) -> str:
    return re.sub(r"\s|,(?= |\d{3})|\.00\b|(?<=\d)(?:st|nd|rd|th)\b|^the ", "", value.casefold())
