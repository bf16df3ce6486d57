"""What search needs of an embedder, and the built-in one: WordLlama's static token embeddings, which know English."""

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from tokenizers import CompiledTokenizer, Tokenizer

from foldline_core.heap import release_free_memory

Vectors = NDArray[np.float32]

DIMENSIONS = 256
# An embedding is a mean over tokens, so more text changes it little. The limit bounds the cost.
MAX_EMBEDDED_CHARS = 4_000


class Embedder(Protocol):
    name: str
    """It is stored with each vector, since vectors of different embedders cannot be compared."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return one row of unit length for each text. This may take long, and raises FoldlineError if it fails."""

    def embed_query(self, text: str) -> Vectors | None:
        """Return a query's vector, or None if that cannot be had at once. Search then goes by terms alone."""


class _English:
    name = "wordllama-l2-supercat-256"

    def embed(self, texts: Sequence[str]) -> Vectors:
        return embed(texts)

    def embed_query(self, text: str) -> Vectors:
        vector: Vectors = embed([text])[0]
        return vector


ENGLISH: Embedder = _English()


def embed(texts: Sequence[str]) -> Vectors:
    """Embed texts with the built-in embedder. An empty text gets a row of zeros."""
    vectors = np.zeros((len(texts), DIMENSIONS), dtype=np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        vector[:] = _summed(text[:MAX_EMBEDDED_CHARS])
    return unit_rows(vectors)


def unit_rows(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return scaled


# An index step embeds a short turn twice: for search, and to find topics.
@lru_cache(maxsize=512)
def _summed(text: str) -> Vectors:
    tokenizer, table = _model()
    ids = tokenizer.encode(" ".join(text.split()), add_special_tokens=False).ids
    total: Vectors = table.take(ids, axis=0).astype(np.float32).sum(axis=0)
    return total


@cache
def _model() -> tuple[CompiledTokenizer, NDArray[np.float16]]:
    folder = Path(__file__).with_name("english")
    # The table is mapped and not read, so that all the processes on a machine share one copy.
    table = np.asarray(np.load(folder / "vectors.npy", mmap_mode="r"))
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    release_free_memory()
    return tokenizer, table
