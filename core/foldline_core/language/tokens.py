"""Counts the tokens of a text, with a shipped vocabulary or by estimate."""

import math
import re
import threading
from binascii import a2b_base64
from collections.abc import Callable, Iterator
from functools import lru_cache
from importlib.resources import files
from typing import Literal

import tiktoken

from foldline_core.heap import release_free_memory

Tokenizer = Literal["o200k_base", "cl100k_base", "estimate"]
Count = Callable[[str], int]

DEFAULT_TOKENIZER: Tokenizer = "o200k_base"
FRAMING_TOKENS = 3
"""What a provider adds around each message, besides its content."""
SLICE_CHARS = 20_000
"""Text is counted in slices, because tiktoken's regex overflows its stack on a long run of one character."""

# The patterns by which tiktoken splits text for each vocabulary. They must equal its own, or the counts will differ.
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SPLITS = {
    "o200k_base": (
        rf"[^\r\n\p{{L}}\p{{N}}]?{_UPPER}*{_LOWER}+{_CONTRACTION}|[^\r\n\p{{L}}\p{{N}}]?{_UPPER}+{_LOWER}*{_CONTRACTION}"
        r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    ),
    "cl100k_base": (
        r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
        r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
    ),
}


# The rates below serve the `estimate` tokenizer. They are approximations that lean high: a low count would overrun a
# budget, while a high one only wastes some of it.

# One estimated token of ASCII text: a syllable or two, a few digits or symbols, or a run of spaces.
_ASCII_TOKEN = re.compile(
    r" ?(?:[A-Za-z][a-z]?[aeiouy][a-z]{0,3}|[A-Z]{2}|[A-Za-z][a-z]?|[!-/:-@\[-`{-~]{1,2})"
    r"|[0-9]{1,3}| {1,16}|[\x00-\x7f]"
)
# Long words and random strings split into more tokens, so each match of this pattern adds `_RARE_TOKENS`.
_RARE = re.compile(r"[a-z]{7}|[a-z][A-Z0-9]")
_RARE_TOKENS = 0.8
# Tokens per character, by script. Any other character counts one token per UTF-8 byte, which is the upper bound.
_SCRIPT_TOKENS = {
    "\u00a0-\u024f\u1e00-\u1eff": 1.3,  # accented Latin
    "\u0400-\u04ff": 0.8,  # Cyrillic
    "\u0370-\u03ff\u0590-\u06ff\u0e00-\u0e7f\u2000-\u206f\u3000-\u30ff\uff00-\uffef": 1.2,  # Greek to kana
    "\u0900-\u09ff\u4e00-\u9fff\uac00-\ud7af": 1.6,  # Devanagari, Bengali, Han, Hangul
    "\u0a00-\u0aff\u0b80-\u0dff": 2.1,  # the other scripts of India
}
_SCRIPTS = [(re.compile(f"[{letters}]+"), tokens) for letters, tokens in _SCRIPT_TOKENS.items()]

# No token of either vocabulary spans such a place.
_LINE_START = re.compile(r"(?<=\n)(?=[^\s/])")

_counters: dict[Tokenizer, Count] = {}
_loading = threading.Lock()


def counter(tokenizer: Tokenizer = DEFAULT_TOKENIZER) -> Count:
    """Return the counting function for a tokenizer. Its vocabulary is loaded once per process, on first use."""
    if tokenizer not in _counters:
        with _loading:
            if tokenizer not in _counters:
                _counters[tokenizer] = _estimate if tokenizer == "estimate" else _load(tokenizer)
    return _counters[tokenizer]


def count_lines(text: str, count: Count) -> int:
    """Count a text whose lines mostly recur from one call to the next, as a memory's do."""
    if len(text) <= SLICE_CHARS:
        return count(text)
    return sum(cached_count(line, count) for line in _LINE_START.split(text))


@lru_cache(maxsize=40_000)
def cached_count(line: str, count: Count) -> int:
    return count(line)


def vocabulary(tokenizer: Tokenizer) -> Iterator[tuple[bytes, int]]:
    """Yield each token of a shipped vocabulary with its rank, the commonest first."""
    # tiktoken's own loader would download the file or copy it into a cache folder, so the shipped file is read here.
    with files("foldline_core.language").joinpath("vocabularies", f"{tokenizer}.tiktoken").open("rb") as lines:
        yield from ((a2b_base64(token), int(rank)) for token, rank in map(bytes.split, lines))


def _load(tokenizer: Tokenizer) -> Count:
    ranks = dict(vocabulary(tokenizer))
    encoding = tiktoken.Encoding(tokenizer, pat_str=_SPLITS[tokenizer], mergeable_ranks=ranks, special_tokens={})
    # This frees memory: the native encoder has its own copy, and `Encoding` needs this one only for pickling.
    ranks.clear()
    release_free_memory()

    def count(text: str) -> int:
        if len(text) <= SLICE_CHARS:
            return len(encoding.encode_ordinary(text)) if text else 0
        slices = (text[start : start + SLICE_CHARS] for start in range(0, len(text), SLICE_CHARS))
        return sum(map(len, map(encoding.encode_ordinary, slices)))

    return count


def _estimate(text: str) -> int:
    """Estimate a count without a vocabulary, for models whose tokenizer is not public. It errs on the high side."""
    if len(text) > SLICE_CHARS:
        # A regular expression holds the GIL until it ends, which would block the API's event loop.
        return sum(_estimate(text[start : start + SLICE_CHARS]) for start in range(0, len(text), SLICE_CHARS))
    rest, ascii_tokens = _ASCII_TOKEN.subn("", text)
    total = ascii_tokens + _RARE_TOKENS * _RARE.subn("", text)[1]
    for script, tokens in _SCRIPTS if rest else ():
        length, rest = len(rest), script.sub("", rest)
        total += (length - len(rest)) * tokens
    return math.ceil(total) + len(rest.encode())
