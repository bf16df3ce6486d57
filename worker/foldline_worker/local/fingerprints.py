"""Tells a restatement from a new statement."""

import hashlib
from functools import lru_cache

import numpy as np

from foldline_worker.local.sentences import Sentence

# Of 64 bits. Unrelated texts differ in about 32; a few words more in a short sentence move 10 to 20.
NEAR_BITS = 20


@lru_cache(maxsize=4_096)
def simhash(features: frozenset[str]) -> int:
    digests = b"".join(
        hashlib.blake2b(feature.encode(errors="replace"), digest_size=8).digest() for feature in features
    )
    bits = np.unpackbits(np.frombuffer(digests, np.uint8)).reshape(-1, 64)
    return int.from_bytes(np.packbits(2 * bits.sum(axis=0) > len(bits)).tobytes())


def restates(new: Sentence, old: Sentence) -> bool:
    """`new` says nothing that `old` does not. Never so if they differ in a value or a negation."""
    if new.negations != old.negations or new.exact != old.exact:
        return False
    ours, theirs = new.gist, old.gist
    return ours <= theirs and (simhash(ours) ^ simhash(theirs)).bit_count() <= NEAR_BITS


def reverses(new: Sentence, old: Sentence) -> bool:
    """The same words, but one of the two is denied."""
    return bool(new.negations) != bool(old.negations) and new.exact == old.exact and new.gist == old.gist
