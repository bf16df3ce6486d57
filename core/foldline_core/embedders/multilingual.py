"""A sentence-transformers model for about 50 languages, run with NumPy alone. It is a small BERT with mean pooling."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import numpy as np
import structlog
from safetensors import safe_open
from tokenizers import Tokenizer

from foldline_core.errors import FoldlineError
from foldline_core.search.embedding import MAX_EMBEDDED_CHARS, Vectors, unit_rows

REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
FILES = ("tokenizer.json", "model.safetensors")
# The model's shape, and the longest text that it was trained on.
LAYERS, HEADS, MOST_TOKENS = 12, 12, 128
RETRY_SECONDS = 60
BATCH_TEXTS = 16

_WORDS = "embeddings.word_embeddings.weight"

log = structlog.get_logger("foldline.embedder")


class Multilingual:
    name = "paraphrase-multilingual-MiniLM-L12-v2"

    def __init__(self, folder: Path | None) -> None:
        """Use the model's files in `folder`, or with None, download them from Hugging Face once."""
        self._folder, self._loading = folder, threading.Lock()
        self._model: _Bert | None = None
        self._next_try = 0.0
        self._query = lru_cache(maxsize=256)(lambda text: self.embed([text])[0])

    def embed(self, texts: Sequence[str]) -> Vectors:
        model = self._load()
        batches = (texts[start : start + BATCH_TEXTS] for start in range(0, len(texts), BATCH_TEXTS))
        return unit_rows(np.concatenate(list(map(model.embed, batches))))

    def embed_query(self, text: str) -> Vectors | None:
        if self._model:
            vector: Vectors = self._query(text)
            return vector
        if time.monotonic() > self._next_try and not self._loading.locked():
            self._next_try = time.monotonic() + RETRY_SECONDS
            threading.Thread(target=self._load_quietly, name="embedder", daemon=True).start()
        return None

    def _load_quietly(self) -> None:
        with suppress(FoldlineError):
            self._load()

    def _load(self) -> "_Bert":
        with self._loading:
            try:
                self._model = self._model or _Bert(*map(self._file, FILES))
            except Exception as error:  # The errors of the hub, the tokenizer and safetensors have no common base.
                log.warning("embedder not loaded", error=type(error).__name__)
                detail = f"{REPOSITORY} cannot be loaded ({type(error).__name__}). Check the network, or put its"
                raise FoldlineError("embedder_unavailable", f"{detail} files in FOLDLINE_EMBEDDER_DIR.") from error
            return self._model

    def _file(self, name: str) -> Path:
        from huggingface_hub import hf_hub_download

        return self._folder / name if self._folder else Path(hf_hub_download(REPOSITORY, name, revision=REVISION))


class _Bert:
    def __init__(self, tokenizer: Path, weights: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(tokenizer)).compile()
        self._file = cast("Any", safe_open(weights, "np"))
        # The word table is four fifths of the model. It stays in the mapped file, and is read a row at a time.
        self._words = self._file.get_slice(_WORDS)
        self._weights = {name: self._file.get_tensor(name) for name in set(self._file.keys()) - {_WORDS}}

    def embed(self, texts: Sequence[str]) -> Vectors:
        """The tokens of all the texts are rows of one matrix, since a big product is much faster than many small."""
        inputs = list(map(self._input, texts))
        states, starts = np.concatenate(inputs), np.cumsum(list(map(len, inputs)))[:-1].tolist()
        states = self._normed(states + self._weights["embeddings.token_type_embeddings.weight"][0], "embeddings")
        for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
            attended = self._linear(self._attention(states, starts, layer), f"{layer}.attention.output.dense")
            states = self._normed(states + attended, f"{layer}.attention.output")
            inner = _gelu(self._linear(states, f"{layer}.intermediate.dense"))
            states = self._normed(states + self._linear(inner, f"{layer}.output.dense"), f"{layer}.output")
        return np.stack([own.mean(axis=0) for own in np.split(states, starts)])

    def _input(self, text: str) -> Vectors:
        *ids, end = self._tokenizer.encode(text[:MAX_EMBEDDED_CHARS]).ids
        words = np.concatenate([self._words[id : id + 1] for id in (*ids[: MOST_TOKENS - 1], end)])
        placed: Vectors = words + self._weights["embeddings.position_embeddings.weight"][: len(words)]
        return placed

    def _attention(self, states: Vectors, starts: list[int], layer: str) -> Vectors:
        projected = (self._linear(states, f"{layer}.attention.self.{name}") for name in ("query", "key", "value"))
        return np.concatenate(list(map(_attend, *(np.split(each, starts) for each in projected))))

    def _linear(self, states: Vectors, name: str) -> Vectors:
        result: Vectors = states @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]
        return result

    def _normed(self, states: Vectors, name: str) -> Vectors:
        standard = (states - states.mean(axis=-1, keepdims=True)) / np.sqrt(states.var(axis=-1, keepdims=True) + 1e-12)
        result: Vectors = standard * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]
        return result


def _attend(*projected: Vectors) -> Vectors:
    """Mix the values of one text's tokens, given their queries, keys and values."""
    query, key, value = (each.reshape(len(each), HEADS, -1).swapaxes(0, 1) for each in projected)
    scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
    shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
    mixed: Vectors = (shares / shares.sum(axis=-1, keepdims=True)) @ value
    return mixed.swapaxes(0, 1).reshape(projected[0].shape)


def _gelu(values: Vectors) -> Vectors:
    """The usual approximation by tanh, since NumPy has no error function."""
    result: Vectors = 0.5 * values * (1 + np.tanh(0.7978846 * values * (1 + 0.044715 * values * values)))
    return result
