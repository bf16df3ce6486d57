"""Masks a known secret where it is repeated without its name, as in "I have logged in with …".

The secret itself is never stored for this, only a fingerprint: its length and a 30-bit checksum, which many other texts
share.
"""

import re
from collections.abc import Iterable, Sequence
from zlib import crc32

from foldline_core.language.secrets import MASK, secrets_in

# These limits were set by hand.
SECRET_CHARS = range(4, 129)
"""The lengths of the secrets that get a fingerprint. A longer one is a key, which `mask` recognizes by its format."""
DISTINCT_CHARS = 6
"""A shorter secret also occurs by chance, so it counts only if a person gave it, and only as a whole word."""
MAX_FINGERPRINTS = 32
"""The most that a session keeps. Each new length costs one more checksum for every word of every text."""

Fingerprint = tuple[int, int]
"""A secret's length and checksum."""

_ALPHANUMERIC = re.compile("[A-Za-z0-9]")
_WORD_START = re.compile(r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))\S")


def fingerprints_in(text: str, *, is_spoken: bool) -> list[Fingerprint]:
    """Return the fingerprints of the secrets that the text names.

    `is_spoken` says that a person wrote the text. Otherwise short values and plain words are left out, because in a
    file they are often defaults such as `postgres`.
    """
    values = (value for value in sorted(secrets_in(text)) if len(value) in SECRET_CHARS)
    return [
        fingerprint(value)
        for value in values
        if is_spoken or (len(value) >= DISTINCT_CHARS and not value.replace("_", "").isalpha())
    ]


def remember(known: Sequence[Fingerprint], new: Iterable[Fingerprint]) -> tuple[Fingerprint, ...]:
    """Return the known fingerprints with the new ones added, dropping the oldest beyond `MAX_FINGERPRINTS`."""
    return tuple(dict.fromkeys([*known, *new]))[-MAX_FINGERPRINTS:]


def mask_echoes(text: str, fingerprints: Sequence[Fingerprint]) -> str:
    """Mask each run of text that starts a word and has one of the fingerprints."""
    if not fingerprints:
        return text
    known, lengths = set(fingerprints), sorted({length for length, _ in fingerprints}, reverse=True)
    pieces, end = [], 0
    for word in _WORD_START.finditer(text):
        start = word.start()
        if start < end:
            continue
        for size in lengths:
            is_whole = size >= DISTINCT_CHARS or not _ALPHANUMERIC.match(text, start + size)
            if is_whole and fingerprint(text[start : start + size]) in known:
                pieces += [text[end:start], MASK]
                end = start + size
                break
    return "".join(pieces) + text[end:]


def fingerprint(value: str) -> Fingerprint:
    """Return the length and the 30-bit checksum of a secret."""
    return len(value), crc32(value.encode()) >> 2
