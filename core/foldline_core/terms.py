"""The words that a text is found and compared by, in any script."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

MAX_TERM_CHARS = 64

# Scripts written without spaces: Han, kana, Hangul, Thai.
_UNSPACED = "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0002ebef\u3040-\u30fa\u30fc-\u30ff\uac00-\ud7af\u0e01-\u0e4e"
# `\w` leaves out the vowel signs of the Indic scripts, which would cut their words into letters.
_LETTERS = rf"(?:[^\W_{_UNSPACED}]++|[\u0900-\u0963\u0970-\u0dff]++)++"
_TOKEN = re.compile(rf"[{_UNSPACED}]++|{_LETTERS}(?:[-_./:@'’]{{1,2}}{_LETTERS})*+")
# The same for ASCII, which it reads in half the time.
_ASCII_TOKEN = re.compile(r"[A-Za-z0-9]++(?:[-_./:@']{1,2}[A-Za-z0-9]++)*+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_JOINT = re.compile(r"[-_./:@'’]+")
_CLITIC = re.compile(r"(?:n['’]t|['’](?:s|re|ve|ll|d|m))$", re.IGNORECASE)
_HUMP = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_ACCENT = re.compile("[\u0300-\u036f]")

_STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by ca can could did
    do does doing down during each few for from had has have having he her here hers herself him himself his how i if
    in into is it its itself just me more most my myself no nor not now of off on once only or other our ours out over
    own same she should so some such than that the their theirs them themselves then there these they this those
    through to too under until up very was we were what when where which while who whom why will with wo would you your
    yours yourself""".split()  # noqa: SIM905
)
_PARTICLES = frozenset("的了吗呢吧啊呀哦嗯是在有和与我你您他她它们这那个一么也就都很还请")


def terms(text: str) -> list[str]:
    """Terms in order, with repeats and without stop words. None holds white space, a quote or a backslash.

    English words give their stems. Chinese and other unspaced scripts give pairs of characters. An identifier or a
    path gives itself and its parts, so `src/app/main.py` is found by `main.py` and `getUserId` by `user`.
    """
    found: list[str] = []
    for token in _ASCII_TOKEN.findall(text) if text.isascii() else _TOKEN.findall(unicodedata.normalize("NFKC", text)):
        found += _remembered(token) if len(token) <= MAX_TERM_CHARS else _token_terms(token)
    return found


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
        return () if run in _PARTICLES else (run,)
    return tuple(run[i : i + 2] for i in range(len(run) - 1) if not (run[i] in _PARTICLES and run[i + 1] in _PARTICLES))


def _stem(word: str) -> str:
    # A stemmer holds state, so threads cannot share one; without its cache it costs little to make.
    return Stemmer.Stemmer("english", 0).stemWord(word) if word.isalpha() else word
