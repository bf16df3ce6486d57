"""Turns text in any script into terms: the normalized words by which texts are searched and compared."""

import re
import unicodedata
from functools import lru_cache

import snowballstemmer

from foldline_core.language.lexicon import LANGUAGES, UNSPACED, WORDS, any_pattern, any_word

MAX_TERM_CHARS = 64
"""A longer term is cut to this length, which still holds a SHA-256 hash in hex."""
WORDS_PER_PAIR = 0.6
"""How much of a word one character pair counts for. Pairs overlap, so they outnumber words. Set by hand."""
MAX_CAMEL_PARTS = 6
"""A word with more changes of case or digits is a hash or a code, whose parts mean nothing alone. Set by hand."""

# `\w` leaves out the vowel signs of the Indic scripts, which would cut their words into letters.
_LETTERS = rf"(?:[^\W_{UNSPACED}]++|[\u0900-\u0963\u0970-\u0dff]++)++"
_TOKEN = re.compile(rf"[{UNSPACED}]++|{_LETTERS}(?:[-_./:@'’]{{1,2}}{_LETTERS})*+")
# `_TOKEN` for ASCII text, which this pattern reads in half the time.
_ASCII_TOKEN = re.compile(r"[A-Za-z0-9]++(?:[-_./:@']{1,2}[A-Za-z0-9]++)*+")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").match
_SEPARATOR = re.compile(r"[-_./:@'’]+")
_CLITIC = re.compile(f"{any_pattern(WORDS.terms.clitics)}$", re.IGNORECASE)
_CAMEL_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_ACCENT = re.compile("[\u0300-\u036f]")

_STOP_WORDS = frozenset(WORDS.terms.stop.split())
_LIGHT_WORDS = WORDS.terms.light.split()
_LIGHT_UNSPACED = re.compile(any_word(filter(_IS_UNSPACED, _LIGHT_WORDS)))
_LIGHT_LETTERS = re.compile(any_pattern(f"[{letters}]+" for letters in WORDS.terms.light_letters))

_STEMMERS_BY_LETTERS = [
    (re.compile(f"[{language.stemmer_letters}]"), language.stemmer)
    for language in LANGUAGES
    if language.stemmer_letters
]
_DEFAULT_STEMMER = next(language.stemmer for language in LANGUAGES if language.stemmer and not language.stemmer_letters)


def terms(text: str) -> list[str]:
    """Return the text's terms in order, with repeats and without stop words.

    Words are stemmed. Chinese and other unspaced scripts give pairs of characters. An identifier or a path gives itself
    and its parts, so `src/app/main.py` is found by `main.py` and `getUserId` by `user`. No term contains white space, a
    quote or a backslash.
    """
    found: list[str] = []
    tokens = _ASCII_TOKEN.findall(text) if text.isascii() else _TOKEN.findall(unicodedata.normalize("NFKC", text))
    for token in tokens:
        found += _cached_token_terms(token) if len(token) <= MAX_TERM_CHARS else _token_terms(token)
    return found


@lru_cache(maxsize=8_192)
def key_terms(text: str) -> frozenset[str]:
    """Return the terms that tell what a short text is about, leaving out light words such as "thing" and "get"."""
    if not text.isascii():
        text = _LIGHT_UNSPACED.sub(" ", _LIGHT_LETTERS.sub(" ", text))
    return frozenset(terms(text)) - LIGHT_TERMS


def word_count(found: frozenset[str]) -> float:
    """Estimate how many words the terms stand for."""
    return sum(WORDS_PER_PAIR if _IS_UNSPACED(term) else 1 for term in found)


def overlap(one: frozenset[str], other: frozenset[str]) -> float:
    """Return the share of the smaller set's terms that the larger set also has."""
    return len(one & other) / min(len(one), len(other)) if one and other else 0.0


def _token_terms(token: str) -> tuple[str, ...]:
    """Return the distinct terms of one word, identifier or run of unspaced characters."""
    if _IS_UNSPACED(token):
        return _character_pairs(token)
    if not token.isascii():
        token = _ACCENT.sub("", unicodedata.normalize("NFD", token))
    token = _CLITIC.sub("", token)
    words = _SEPARATOR.split(token)
    wholes = [token, *token.split("/")] if len(words) > 1 else []
    found = [whole.lower() for whole in wholes if _SEPARATOR.search(whole) and "'" not in whole and "’" not in whole]
    for word in words:
        camel_parts = _CAMEL_PART.findall(word) if word.isascii() else []
        parts = [part for part in camel_parts if len(part) > 2] if 1 < len(camel_parts) <= MAX_CAMEL_PARTS else []
        found += [_stem(part) for part in map(str.lower, (word, *parts)) if part and part not in _STOP_WORDS]
    return tuple(dict.fromkeys(term[:MAX_TERM_CHARS] for term in found))


_cached_token_terms = lru_cache(maxsize=50_000)(_token_terms)


def _character_pairs(run: str) -> tuple[str, ...]:
    """Return each pair of adjacent characters, except pairs of two stop words."""
    if len(run) == 1:
        return () if run in _STOP_WORDS else (run,)
    return tuple(
        run[i : i + 2] for i in range(len(run) - 1) if not (run[i] in _STOP_WORDS and run[i + 1] in _STOP_WORDS)
    )


def _stem(word: str) -> str:
    if not word.isalpha():
        return word
    algorithm = next((name for letters, name in _STEMMERS_BY_LETTERS if letters.search(word)), _DEFAULT_STEMMER)
    # A stemmer holds state, so threads cannot share one. PyStemmer does the work where it is installed.
    return str(snowballstemmer.stemmer(algorithm).stemWord(word))


LIGHT_TERMS = frozenset(terms(" ".join(word for word in _LIGHT_WORDS if not _IS_UNSPACED(word))))
