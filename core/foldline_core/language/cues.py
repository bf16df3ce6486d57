"""Finds cues: listed phrases that hint at what a sentence does, such as stating a rule or correcting a fact.

A cue may change how much a sentence is worth keeping. It never changes what the sentence says.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from foldline_core.language.lexicon import UNSPACED, WORDS, Cue
from foldline_core.language.terms import key_terms

MAX_COURTESY_CHARS = 200
"""A longer text is assumed to say more than a greeting. Set by hand."""

_IS_UNSPACED = re.compile(f"[{UNSPACED}]").search
_CLAUSE_MARKS = ",;:—.!?¿¡\n，；：。！？、"
_TOKEN = re.compile(rf"[^\W_{UNSPACED}]+(?:['-][^\W_{UNSPACED}]+)*|[{_CLAUSE_MARKS}]| - ")
_ACCENTS = re.compile("[\u0300-\u036f]")
_QUESTION_MARK = re.compile(r"[?？][\W_]{0,4}$|^\W{0,2}¿")
_OPENERS = frozenset(WORDS.terms.openers)


class _Phrase(NamedTuple):
    words: list[str]
    opens_clause: bool
    cue: Cue


def _listed_phrases() -> Iterator[tuple[Cue, str]]:
    """Yield each listed phrase with its cue, and again without accents, since people often leave them out."""
    for cue, phrases in WORDS.cues.items():
        for phrase in phrases:
            yield cue, phrase
            # Only the accent tells a question word ("qué") from a conjunction ("que").
            if cue != "question" and not _IS_UNSPACED(phrase):
                yield cue, _ACCENTS.sub("", unicodedata.normalize("NFD", phrase))


def _build_lookups() -> tuple[dict[str, list[_Phrase]], dict[Cue, re.Pattern[str]]]:
    """Return the phrases of spaced scripts by their first word, and one pattern per cue for unspaced scripts."""
    by_first_word: dict[str, list[_Phrase]] = {}
    patterns: dict[Cue, list[str]] = {}
    for cue, phrase in dict.fromkeys(_listed_phrases()):
        opens_clause, text = phrase.startswith("^"), phrase.removeprefix("^")
        if _IS_UNSPACED(text):
            start = f"(?<![^{_CLAUSE_MARKS} ])" if opens_clause else ""
            patterns.setdefault(cue, []).append(start + re.escape(text))
        else:
            by_first_word.setdefault(text.split()[0], []).append(_Phrase(text.split(), opens_clause, cue))
    return by_first_word, {cue: re.compile("|".join(parts)) for cue, parts in patterns.items()}


_PHRASES, _PATTERNS = _build_lookups()


def _matches(text: str) -> Iterator[tuple[Cue, str]]:
    """Yield each cue in the text with the phrase that matched."""
    text = text.lower().replace("’", "'")
    if not text.isascii() and _IS_UNSPACED(text):
        for cue, pattern in _PATTERNS.items():
            yield from ((cue, phrase) for phrase in pattern.findall(text))
    words = _TOKEN.findall(text)
    clause_start = 0
    for at, word in enumerate(words):
        for phrase in _PHRASES.get(word, ()):
            if (at == clause_start or not phrase.opens_clause) and words[at : at + len(phrase.words)] == phrase.words:
                yield phrase.cue, " ".join(phrase.words)
        if not word[0].isalnum() or (at == clause_start and word in _OPENERS):
            clause_start = at + 1


@lru_cache(maxsize=8_192)
def cues_in(text: str) -> frozenset[Cue]:
    """Return the cues in a short text. A final question mark counts as the cue `question` in any language."""
    found = {cue for cue, _ in _matches(text)}
    if has_question_mark(text):
        found.add("question")
    return frozenset(found)


def has_question_mark(sentence: str) -> bool:
    """Return whether the sentence ends with a question mark, or starts with an inverted one."""
    return bool(_QUESTION_MARK.search(sentence))


def is_courtesy(text: str) -> bool:
    """Return whether the text is a greeting, thanks or a farewell, and nothing more."""
    if len(text) > MAX_COURTESY_CHARS or "courtesy" not in cues_in(text):
        return False
    rest = text.lower().replace("’", "'")
    courtesies = [phrase for cue, phrase in _matches(text) if cue == "courtesy"]
    for phrase in sorted(courtesies, key=len, reverse=True):
        rest = rest.replace(phrase, " ", 1)
    return not key_terms(rest) and "negation" not in cues_in(rest)
