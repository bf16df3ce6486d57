"""Has the strong tier rewrite one session's notes on the user, and checks each note that it writes.

A note may draw only on that session's lines. So it goes with them when they are erased, and takes nothing along from
another session.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct

from foldline_core.language.everyday import everyday_terms
from foldline_core.language.numbers import numbers_meant, unknown_numbers
from foldline_core.language.terms import key_terms, terms
from foldline_core.language.tokens import counter
from foldline_core.longterm.notes import Sourced, UserNote
from foldline_core.memory.items import Item
from foldline_core.memory.snapshot import CALLER, Note
from foldline_worker.llm.answers import item_of, parse, schema_of
from foldline_worker.llm.escalation import STRONG_ONLY, Models
from foldline_worker.llm.failures import TooLongError
from foldline_worker.llm.prompts import as_data, build, from_data, instructions

# These were set by hand. The shares are of the model's window.
LINES_SHARE, KNOWN_SHARE, ANSWER_SHARE = 0.35, 0.2, 0.15
NOTE_CHARS = 400
REPLACED_TERMS = 2
"""An older note that has more terms of its own than this may say something else too. It stays, before the new one."""
NOTE_WEIGHT = 1.1
"""A consolidated note ranks above all but the most stressed quotations."""


class _Proposed(Struct):
    text: str
    lines: list[int]
    replaces: list[int] = []


class _Answer(Struct):
    notes: list[_Proposed]


class _LooseAnswer(Struct):
    notes: list[object]


class Consolidated(NamedTuple):
    note: UserNote
    replaced: list[Sourced]


def consolidate(models: Models, new: Sequence[Sourced], earlier: Sequence[Sourced]) -> list[Consolidated]:
    """Return the notes that pass the checks. The lines that no note covers stay as they are."""
    window = models.window(STRONG_ONLY)
    # The caller's own wording is final.
    lines = _best([each for each in new if each.note.author != CALLER], int(window * LINES_SHARE))
    known = _best(earlier, int(window * KNOWN_SHARE))

    def numbered(notes: Sequence[Sourced]) -> list[str]:
        return [f"{number}. {as_data(each.line)}" for number, each in enumerate(notes, 1)]

    def accept(answer: str, model: str) -> list[Consolidated]:
        proposed = filter(None, (item_of(item, _Proposed) for item in parse(answer, _LooseAnswer).notes))
        return list(filter(None, (_checked(each, lines, known, model) for each in proposed)))

    blocks = {"known": numbered(known), "lines": numbered(lines)}
    prompt = build("user", instructions("user"), schema_of(_Answer), int(window * ANSWER_SHARE), **blocks)
    with suppress(TooLongError):
        return (models.ask(STRONG_ONLY, prompt, accept) if lines else None) or []
    return []


def _best(notes: Sequence[Sourced], allowance: int) -> list[Sourced]:
    chosen = []
    for each in sorted(notes, key=lambda each: -each.note.rank):
        if (tokens := counter()(each.line) + 4) <= allowance:
            chosen.append(each)
            allowance -= tokens
    return sorted(chosen, key=lambda each: each.order)


def _checked(
    proposed: _Proposed, lines: Sequence[Sourced], known: Sequence[Sourced], model: str
) -> Consolidated | None:
    text = from_data(proposed.text)
    cited = [each for number, each in enumerate(lines, 1) if number in proposed.lines]
    if not (cited and 0 < len(text) <= NOTE_CHARS):
        return None
    said = "\n".join(each.line for each in cited)
    unsupported = set(terms(text)) - set(terms(said)) - everyday_terms()
    elsewhere = set(terms("\n".join(each.note.text for each in (*known, *lines))))
    if unknown_numbers(text, numbers_meant(said)) or unsupported & elsewhere or _has_new_name(text, said):
        return None
    *also, seq = sorted({seq for each in cited for seq in each.note.item.turns})
    said_at = max(each.note.said_at for each in cited)
    item = Item(Note(text, seq, "preferences", author=model, also=tuple(also)), "note")
    outdated = [
        each
        for number, each in enumerate(known, 1)
        if number in proposed.replaces
        and each.note.said_at <= said_at
        and len(key_terms(each.note.text) - key_terms(text)) <= REPLACED_TERMS
    ]
    return Consolidated(UserNote(item.id, item, text, model, NOTE_WEIGHT, said_at), [*cited, *outdated])


def _has_new_name(text: str, said: str) -> bool:
    """Return whether the note has an uncommon capitalized word that its lines do not."""
    names = " ".join(word for word in text.split() if word[0].isupper())
    return bool(set(terms(names)) - set(terms(said)) - everyday_terms())
