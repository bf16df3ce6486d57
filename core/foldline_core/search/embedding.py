"""Embeds texts with WordLlama's static token embeddings, in process and with no download."""

from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.metadata import distribution

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import CompiledTokenizer, Tokenizer

EMBEDDER = "wordllama-l2-supercat-256"
DIMENSIONS = 256
# An embedding is a mean over tokens, so more text changes it little. The limit bounds the cost.
MAX_EMBEDDED_CHARS = 4_000


def embed(texts: Sequence[str]) -> NDArray[np.float32]:
    """One row of unit length for each text, or of zeros for an empty one. The model knows English best."""
    vectors = np.zeros((len(texts), DIMENSIONS), dtype=np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        vector[:] = _summed(text[:MAX_EMBEDDED_CHARS])
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return vectors


# An index step embeds a short turn twice: for search, and to find topics.
@lru_cache(maxsize=512)
def _summed(text: str) -> NDArray[np.float32]:
    tokenizer, table = _model()
    ids = tokenizer.encode(" ".join(text.split()), add_special_tokens=False).ids
    total: NDArray[np.float32] = table.take(ids, axis=0).astype(np.float32).sum(axis=0)
    return total


@cache
def _model() -> tuple[CompiledTokenizer, NDArray[np.float16]]:
    # Only wordllama's files are read: its code configures the root logger, and does not run on tokenizers 1.
    locate = distribution("wordllama").locate_file
    tokenizer = Tokenizer.from_file(str(locate("wordllama/tokenizers/l2_supercat_tokenizer_config.json")))
    weights = load_file(str(locate("wordllama/weights/l2_supercat_256.safetensors")))
    return tokenizer.compile(), weights["embedding.weight"]
