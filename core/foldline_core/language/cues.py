"""Finds the phrases that hint at what a sentence does. A cue may change a passage's worth, and never its meaning."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from foldline_core.language.lexicon import LANGUAGES, UNSPACED, Cue
from foldline_core.language.terms import key_terms

MAX_COURTESY_CHARS = 200

_IS_UNSPACED = re.compile(f"[{UNSPACED}]").search
_CLAUSE_MARKS = ",;:—.!?¿¡\n，；：。！？、"
_TOKEN = re.compile(rf"[^\W_{UNSPACED}]+(?:['-][^\W_{UNSPACED}]+)*|[{_CLAUSE_MARKS}]| - ")
_ACCENTS = re.compile("[\u0300-\u036f]")
_QUESTION_MARK = re.compile(r"[?？][\W_]{0,4}$|^\W{0,2}¿")
_OPENERS = frozenset(word for language in LANGUAGES for word in language.openers)


class _Phrase(NamedTuple):
    words: list[str]
    opens_clause: bool
    cue: Cue


def _listed() -> Iterator[tuple[Cue, str]]:
    for language in LANGUAGES:
        for cue, phrases in language.cues.items():
            for phrase in phrases:
                yield cue, phrase
                # People leave accents out. On a question word the accent is all that tells it from a conjunction.
                if cue != "question" and not _IS_UNSPACED(phrase):
                    yield cue, _ACCENTS.sub("", unicodedata.normalize("NFD", phrase))


def _tables() -> tuple[dict[str, list[_Phrase]], dict[Cue, re.Pattern[str]]]:
    """Phrases of spaced scripts by their first word, and a pattern for each cue of the unspaced scripts."""
    by_first_word: dict[str, list[_Phrase]] = {}
    patterns: dict[Cue, list[str]] = {}
    for cue, phrase in dict.fromkeys(_listed()):
        opens_clause, text = phrase.startswith("^"), phrase.removeprefix("^")
        if _IS_UNSPACED(text):
            start = f"(?<![^{_CLAUSE_MARKS} ])" if opens_clause else ""
            patterns.setdefault(cue, []).append(start + re.escape(text))
        else:
            by_first_word.setdefault(text.split()[0], []).append(_Phrase(text.split(), opens_clause, cue))
    return by_first_word, {cue: re.compile("|".join(parts)) for cue, parts in patterns.items()}


_PHRASES, _PATTERNS = _tables()


def _matches(text: str) -> Iterator[tuple[Cue, str]]:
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
    """The cues of a short text. One that ends in a question mark is a question in any language."""
    found = {cue for cue, _ in _matches(text)}
    if has_question_mark(text):
        found.add("question")
    return frozenset(found)


def has_question_mark(sentence: str) -> bool:
    return bool(_QUESTION_MARK.search(sentence))


def is_courtesy(text: str) -> bool:
    """Whether the text is a greeting, thanks or a farewell, and nothing more."""
    if len(text) > MAX_COURTESY_CHARS or "courtesy" not in cues_in(text):
        return False
    rest = text.lower().replace("’", "'")
    for phrase in sorted((phrase for cue, phrase in _matches(text) if cue == "courtesy"), key=len, reverse=True):
        rest = rest.replace(phrase, " ", 1)
    return not key_terms(rest) and "negation" not in cues_in(rest)
