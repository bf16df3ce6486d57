"""Numbers that stand for a user or a knowledge base in an index, so that a lookup reads only that owner's entries.

They are hashes, and may collide. Every query therefore checks the owner of what it finds.
"""

import hashlib

import msgspec
import numpy as np
from numpy.typing import NDArray

from foldline_core.search.chunks import TERM_HASH


def scope(*names: object) -> int:
    return int.from_bytes(hashlib.sha256(msgspec.json.encode(names)).digest()[:8], signed=True)


def scoped_terms(owner: int, hashes: NDArray[np.uint32]) -> list[int]:
    """Return the keys of these terms in an owner's part of an inverted index."""
    keys: list[int] = (hashes ^ np.uint32(owner & 0xFFFFFFFF)).view(np.int32).tolist()
    return keys


def index_keys(owner: int, terms: bytes) -> list[int]:
    """Return the keys under which a passage with these hashed terms is indexed."""
    return scoped_terms(owner, np.unique(np.frombuffer(terms, TERM_HASH)))
