"""The words that a text is found and compared by, in any script."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

from foldline_core.language.lexicon import LANGUAGES, UNSPACED

MAX_TERM_CHARS = 64
WORDS_PER_PAIR = 0.6
"""The character pairs of a run of words overlap, so there are more of them than words."""

# `\w` leaves out the vowel signs of the Indic scripts, which would cut their words into letters.
_LETTERS = rf"(?:[^\W_{UNSPACED}]++|[\u0900-\u0963\u0970-\u0dff]++)++"
_TOKEN = re.compile(rf"[{UNSPACED}]++|{_LETTERS}(?:[-_./:@'’]{{1,2}}{_LETTERS})*+")
# The same for ASCII, which it reads in half the time.
_ASCII_TOKEN = re.compile(r"[A-Za-z0-9]++(?:[-_./:@']{1,2}[A-Za-z0-9]++)*+")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").match
_JOINT = re.compile(r"[-_./:@'’]+")
_CLITIC = re.compile(r"(?:n['’]t|['’](?:s|re|ve|ll|d|m))$", re.IGNORECASE)
_HUMP = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_ACCENT = re.compile("[\u0300-\u036f]")

_STOP_WORDS = frozenset(word for language in LANGUAGES for word in language.stop.split())
_LIGHT_WORDS = [word for language in LANGUAGES for word in language.light.split()]
_LIGHT_UNSPACED = re.compile("|".join(sorted(filter(_IS_UNSPACED, _LIGHT_WORDS), key=len, reverse=True)))
# Japanese writes its grammar in hiragana, and what a text is about in the other scripts.
_HIRAGANA = re.compile("[\u3040-\u309f]+")


def terms(text: str) -> list[str]:
    """Terms in order, with repeats and without stop words. None holds white space, a quote or a backslash.

    English words give their stems. Chinese and other unspaced scripts give pairs of characters. An identifier or a
    path gives itself and its parts, so `src/app/main.py` is found by `main.py` and `getUserId` by `user`.
    """
    found: list[str] = []
    for token in _ASCII_TOKEN.findall(text) if text.isascii() else _TOKEN.findall(unicodedata.normalize("NFKC", text)):
        found += _remembered(token) if len(token) <= MAX_TERM_CHARS else _token_terms(token)
    return found


@lru_cache(maxsize=8_192)
def key_terms(text: str) -> frozenset[str]:
    """The terms of a short text that tell what it is about."""
    if not text.isascii():
        text = _LIGHT_UNSPACED.sub(" ", _HIRAGANA.sub(" ", text))
    return frozenset(terms(text)) - _LIGHT_TERMS


def word_count(found: frozenset[str]) -> float:
    """About how many words these terms stand for."""
    return sum(WORDS_PER_PAIR if _IS_UNSPACED(term) else 1 for term in found)


def overlap(one: frozenset[str], other: frozenset[str]) -> float:
    """The share of the smaller set that the larger has too."""
    return len(one & other) / min(len(one), len(other)) if one and other else 0.0


def _token_terms(token: str) -> tuple[str, ...]:
    if _IS_UNSPACED(token):
        return _character_pairs(token)
    if not token.isascii():
        token = _ACCENT.sub("", unicodedata.normalize("NFD", token))
    token = _CLITIC.sub("", token)
    words = _JOINT.split(token)
    wholes = [token, *token.split("/")] if len(words) > 1 else []
    found = [whole.lower() for whole in wholes if _JOINT.search(whole) and "'" not in whole and "’" not in whole]
    for word in words:
        humps = _HUMP.findall(word) if word.isascii() else []
        # A hash or a booking code falls into crumbs that mean nothing alone.
        parts = [hump for hump in humps if len(hump) > 2] if 1 < len(humps) <= 6 else []
        found += [_stem(part) for part in map(str.lower, (word, *parts)) if part and part not in _STOP_WORDS]
    return tuple(dict.fromkeys(term[:MAX_TERM_CHARS] for term in found))


_remembered = lru_cache(maxsize=50_000)(_token_terms)


def _character_pairs(run: str) -> tuple[str, ...]:
    if len(run) == 1:
        return () if run in _STOP_WORDS else (run,)
    return tuple(
        run[i : i + 2] for i in range(len(run) - 1) if not (run[i] in _STOP_WORDS and run[i + 1] in _STOP_WORDS)
    )


def _stem(word: str) -> str:
    # A stemmer holds state, so threads cannot share one; without its cache it costs little to make.
    return Stemmer.Stemmer("english", 0).stemWord(word) if word.isalpha() else word


_LIGHT_TERMS = frozenset(terms(" ".join(word for word in _LIGHT_WORDS if not _IS_UNSPACED(word))))
