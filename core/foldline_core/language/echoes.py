"""Masks a secret where it comes up again without its name, as in "I have logged in with …".

Only fingerprints are kept between folds. Each is a length and a 30-bit checksum, which many other texts share.
"""

import re
from collections.abc import Iterable, Sequence
from zlib import crc32

from foldline_core.language.secrets import MASK, secrets_in

SECRET_CHARS = range(4, 129)
"""A longer value is a key, which is known by its own shape."""
DISTINCT_CHARS = 6
"""A shorter one turns up by chance, so it counts only if a person named it, and only as a whole word."""
MAX_FINGERPRINTS = 32

Fingerprint = tuple[int, int]

_GOES_ON = re.compile("[A-Za-z0-9]")
_WORD_START = re.compile(r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))\S")


def fingerprints_in(text: str, *, is_spoken: bool) -> list[Fingerprint]:
    """Of the secrets that a text names. A plain word counts only from a person: in a file it is often a default."""
    values = (value for value in sorted(secrets_in(text)) if len(value) in SECRET_CHARS)
    return [
        fingerprint(value)
        for value in values
        if is_spoken or (len(value) >= DISTINCT_CHARS and not value.replace("_", "").isalpha())
    ]


def remember(known: Sequence[Fingerprint], new: Iterable[Fingerprint]) -> tuple[Fingerprint, ...]:
    return tuple(dict.fromkeys([*known, *new]))[-MAX_FINGERPRINTS:]


def mask_echoes(text: str, fingerprints: Sequence[Fingerprint]) -> str:
    if not fingerprints:
        return text
    known, lengths = set(fingerprints), sorted({length for length, _ in fingerprints}, reverse=True)
    pieces, end = [], 0
    for word in _WORD_START.finditer(text):
        start = word.start()
        for size in lengths if start >= end else ():
            is_whole = size >= DISTINCT_CHARS or not _GOES_ON.match(text, start + size)
            if is_whole and fingerprint(text[start : start + size]) in known:
                pieces += [text[end:start], MASK]
                end = start + size
                break
    return "".join(pieces) + text[end:]


def fingerprint(value: str) -> Fingerprint:
    return len(value), crc32(value.encode(errors="replace")) >> 2
