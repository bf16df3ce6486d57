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
from foldline_core.memory.snapshot import QUOTATIONS, Fact, Memory
from foldline_worker.audit.quotations import in_quotes

# These limits were set by hand. With higher overlaps, more rewordings are reported as drops.
TEXT_CHARS = 8_000
"""How much of one entry is searched, which bounds the work."""
SAME_STATEMENT_OVERLAP = 0.6
"""The share of terms that two sentences must have in common to be versions of one statement."""
SAME_CLAUSE_OVERLAP = 0.8
"""The share from which a reworded clause counts as unchanged, unless it gained or lost a negation."""

_KINDS = {
    "amount": "amount",
    "percentage": "amount",
    "dose": "dose",
    "date": "date",
    "time": "time",
    "clause": "clause",
}


class _Mention(NamedTuple):
    """A sensitive value in a sentence. For a sentence that states an obligation, the value is the whole sentence."""

    kind: str
    value: str
    seq: int
    sentence: str


def sensitive_changes(old: Memory, new: Memory) -> list[str]:
    """Describe each amount, dose, date or clause of `old` that `new` drops or changes.

    A value that only moves, such as into an archive, has not changed.
    """
    changes = _changed_facts(old, new)
    before, after = list(_mentions(old)), list(_mentions(new))
    known = {(was.kind, _normal(was.value), was.sentence) for was in before}
    fresh = [now for now in after if (now.kind, _normal(now.value), now.sentence) not in known]
    kept_values = {(now.kind, _normal(now.value)) for now in after}
    kept_sentences = {now.sentence for now in after}
    for was in before:
        key = (was.kind, _normal(was.value))
        if was.sentence in kept_sentences or key in changes:
            continue
        if change := _describe_change(was, fresh, is_kept=key in kept_values):
            changes[key] = change
    return [*changes.values(), *_corrections(old, new)]


def _changed_facts(old: Memory, new: Memory) -> dict[tuple[str, str], str]:
    """Describe the sensitive facts that were superseded or dropped, keyed by their kind and their old value."""
    changes: dict[tuple[str, str], str] = {}
    successors = {fact_key(fact): fact for fact in new.facts if not fact.many}
    unchanged = {(fact_key(fact), _normal(fact.value)) for fact in new.facts}
    for fact in old.facts:
        kind = _sensitive_kind(fact)
        if not kind or (fact_key(fact), _normal(fact.value)) in unchanged:
            continue
        what = inert(f"{fact.owner} {fact.label}")
        if now := successors.get(fact_key(fact)):
            change = f"Changed the {kind} {fact.value} ({what}, turn {fact.seq}) to {now.value} (turn {now.seq})."
            changes[kind, _normal(fact.value)] = change
        elif not any(_values(fact.value)) and not _is_anywhere(fact.value, new):
            changes[kind, _normal(fact.value)] = f"Dropped the {kind} {fact.value} ({what}, turn {fact.seq})."
    return changes


def _sensitive_kind(fact: Fact) -> str:
    """Return the kind of sensitive value that the fact holds, or "" if it holds none."""
    if found := next(_values(fact.value), None):
        return found[0]
    return fact.kind if fact.kind in ("amount", "date") else ""


def _corrections(old: Memory, new: Memory) -> Iterator[str]:
    """Describe each new quotation that gives another value than an earlier one that it is linked to."""
    earlier = {note.key: note for note in old.notes if note.part}
    for note in new.notes:
        if note.key in earlier or note.kind not in QUOTATIONS:
            continue
        given = list(_values(note.text))
        if not given:
            continue
        for was in (earlier[key] for key in (*note.revises, *note.resembles) if key in earlier):
            had = list(_values(was.text))
            for kind in dict.fromkeys(kind for kind, _ in had):
                old_values = {_normal(value): value for value_kind, value in had if value_kind == kind}
                new_values = {_normal(value): value for value_kind, value in given if value_kind == kind}
                if others := [value for normal, value in new_values.items() if normal not in old_values]:
                    yield (
                        f"Turn {note.seq} may change the {kind} {', '.join(old_values.values())}"
                        f" of {in_quotes(was.text)} (turn {was.seq}) to {', '.join(others)}."
                    )


def _describe_change(was: _Mention, fresh: list[_Mention], *, is_kept: bool) -> str:
    """Describe what became of a value whose sentence is gone, or return "" if it was only reworded.

    `fresh` holds the mentions that only the new memory has. `is_kept` says that the value is still somewhere in it.
    """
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
    """Yield the kind and the text of each sensitive value."""
    return ((_KINDS[found.kind], found.text) for found in find_values(text[:TEXT_CHARS]) if found.kind in _KINDS)


def _is_negated(sentence: str) -> bool:
    return "negation" in cues_in(sentence)


def _normal(value: str) -> str:
    """Normalize a value, so that "$1,200.00" equals "$1200" and "the 4th" equals "4"."""
    return re.sub(r"\s|,(?= |\d{3})|\.00\b|(?<=\d)(?:st|nd|rd|th)\b|^the ", "", value.casefold())
