"""Counting the tokens of a text."""

import math
import re
import threading
from binascii import a2b_base64
from collections.abc import Callable
from importlib.resources import files
from typing import Literal

import tiktoken

Tokenizer = Literal["o200k_base", "cl100k_base", "estimate"]
Count = Callable[[str], int]

DEFAULT_TOKENIZER: Tokenizer = "o200k_base"
FRAMING_TOKENS = 3
# tiktoken's regex overflows its stack on a long run of one character.
SLICE_CHARS = 20_000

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


# What `estimate` takes for one token of ASCII: a syllable or two, a few digits or signs, a run of blanks.
_ASCII_TOKEN = re.compile(
    r" ?(?:[A-Za-z][a-z]?[aeiouy][a-z]{0,3}|[A-Z]{2}|[A-Za-z][a-z]?|[!-/:-@\[-`{-~]{1,2})"
    r"|[0-9]{1,3}| {1,16}|[\x00-\x7f]"
)
# Vocabularies hold few long words, and no random ones: each of these costs `_RARE_TOKENS` more.
_RARE = re.compile(r"[a-z]{7}|[a-z][A-Z0-9]")
_RARE_TOKENS = 0.8
# Tokens for each character of a script. Any other character costs one for each of its UTF-8 bytes, the most it can.
_SCRIPT_TOKENS = {
    "\u00a0-\u024f\u1e00-\u1eff": 1.3,  # accented Latin
    "\u0400-\u04ff": 0.8,  # Cyrillic
    "\u0370-\u03ff\u0590-\u06ff\u0e00-\u0e7f\u2000-\u206f\u3000-\u30ff\uff00-\uffef": 1.2,  # Greek to kana
    "\u0900-\u09ff\u4e00-\u9fff\uac00-\ud7af": 1.6,  # Devanagari, Bengali, Han, Hangul
    "\u0a00-\u0aff\u0b80-\u0dff": 2.1,  # the other scripts of India
}
_SCRIPTS = [(re.compile(f"[{letters}]+"), tokens) for letters, tokens in _SCRIPT_TOKENS.items()]

_counters: dict[Tokenizer, Count] = {}
_loading = threading.Lock()


def counter(tokenizer: Tokenizer = DEFAULT_TOKENIZER) -> Count:
    """The one counting function for a tokenizer. A vocabulary is loaded once in a process, on first use."""
    if tokenizer not in _counters:
        with _loading:
            if tokenizer not in _counters:
                _counters[tokenizer] = _estimate if tokenizer == "estimate" else _load(tokenizer)
    return _counters[tokenizer]


def _load(tokenizer: Tokenizer) -> Count:
    # tiktoken's own loader downloads, or copies into a cache folder; the shipped file needs neither.
    with files("foldline_core.language").joinpath("vocabularies", f"{tokenizer}.tiktoken").open("rb") as lines:
        ranks = {a2b_base64(token): int(rank) for token, rank in map(bytes.split, lines)}
    encoding = tiktoken.Encoding(tokenizer, pat_str=_SPLITS[tokenizer], mergeable_ranks=ranks, special_tokens={})
    # The encoder has its own copy. The Encoding keeps this one only to be pickled, which it never is.
    ranks.clear()

    def count(text: str) -> int:
        slices = (text[start : start + SLICE_CHARS] for start in range(0, len(text), SLICE_CHARS))
        return sum(map(len, map(encoding.encode_ordinary, slices)))

    return count


def _estimate(text: str) -> int:
    """A count with no vocabulary, for models whose tokenizer is not public. It errs high."""
    rest, ascii_tokens = _ASCII_TOKEN.subn("", text)
    total = ascii_tokens + _RARE_TOKENS * _RARE.subn("", text)[1]
    for script, tokens in _SCRIPTS if rest else ():
        length, rest = len(rest), script.sub("", rest)
        total += (length - len(rest)) * tokens
    return math.ceil(total) + len(rest.encode(errors="surrogatepass"))
