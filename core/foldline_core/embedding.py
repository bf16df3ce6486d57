"""Texts as vectors, from WordLlama's static token embeddings: in process, with no download."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import CompiledTokenizer, Tokenizer

EMBEDDER = "wordllama-l2-supercat-256"
DIMENSIONS = 256
# The mean of more tokens than this says nothing new, and the cost stays bounded.
MAX_EMBEDDED_CHARS = 4_000


def embed(texts: Sequence[str]) -> NDArray[np.float32]:
    """One row of unit length for each text, or of zeros for an empty one. The model knows English best."""
    tokenizer, table = _model()
    vectors = np.zeros((len(texts), DIMENSIONS), dtype=np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        words = " ".join(text[:MAX_EMBEDDED_CHARS].encode(errors="replace").decode().split())
        ids = tokenizer.encode(words, add_special_tokens=False).ids
        table.take(ids, axis=0).sum(axis=0, out=vector)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return vectors


@cache
def _model() -> tuple[CompiledTokenizer, NDArray[np.float32]]:
    # Only wordllama's files are read: its code configures the root logger, and does not run on tokenizers 1.
    locate = distribution("wordllama").locate_file
    tokenizer = Tokenizer.from_file(str(locate("wordllama/tokenizers/l2_supercat_tokenizer_config.json")))
    weights = load_file(str(locate("wordllama/weights/l2_supercat_256.safetensors")))
    return tokenizer.compile(), weights["embedding.weight"].astype(np.float32)
