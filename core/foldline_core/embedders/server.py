"""Any server that speaks OpenAI's embeddings API."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import httpx
import msgspec
import numpy as np
import structlog

from foldline_core.errors import FoldlineError
from foldline_core.runtime.settings import OPENAI_URL, Settings
from foldline_core.search.embedding import MAX_EMBEDDED_CHARS, Vectors, unit_rows

# These limits were set by hand.
QUERY_SECONDS = 0.8
"""The longest that a request waits for a query's vector."""
COOLDOWN_SECONDS = 10
"""After a query has failed or taken too long, requests go by terms alone for this long, and wait for nothing."""
QUERY_THREADS = 8
MOST_DIMENSIONS = 8_192

log = structlog.get_logger("foldline.embedder")


class _RefusedInputError(FoldlineError):
    """The server may take the same request with other texts."""


class _Embedding(msgspec.Struct):
    embedding: list[float]
    index: int = 0


class _Answer(msgspec.Struct):
    data: list[_Embedding]


class ServerEmbedder:
    def __init__(self, settings: Settings) -> None:
        self._model, key = settings.embeddings_model, settings.embeddings_api_key
        self.name = f"server:{self._model}"
        self._url = f"{(settings.embeddings_base_url or OPENAI_URL).rstrip('/')}/embeddings"
        self._seconds = settings.model_timeout_seconds
        headers = {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}
        self._http = httpx.Client(headers=headers, timeout=self._seconds)
        self._queries = ThreadPoolExecutor(QUERY_THREADS, "embedder")
        self._query = lru_cache(maxsize=256)(lambda text: self._post([text], COOLDOWN_SECONDS)[0])
        self._closed_until = 0.0

    def embed(self, texts: Sequence[str]) -> Vectors:
        """A text that the server refuses gets a row of zeros, so that it holds up no other text."""
        try:
            return self._post(texts, self._seconds)
        except _RefusedInputError:
            if len(texts) > 1:
                return np.concatenate([self.embed(texts[: len(texts) // 2]), self.embed(texts[len(texts) // 2 :])])
            return np.zeros_like(self._post(["If this is refused too, the fault is in the settings."], self._seconds))

    def embed_query(self, text: str) -> Vectors | None:
        if time.monotonic() < self._closed_until:
            return None
        asked = self._queries.submit(self._query, text)
        try:
            vector: Vectors = asked.result(QUERY_SECONDS)
        except (TimeoutError, FoldlineError) as error:
            asked.cancel()
            self._closed_until = time.monotonic() + COOLDOWN_SECONDS
            log.warning("query not embedded; searching by terms", error=type(error).__name__)
            return None
        return vector

    def _post(self, texts: Sequence[str], seconds: float) -> Vectors:
        request = {"model": self._model, "input": [text[:MAX_EMBEDDED_CHARS] or " " for text in texts]}
        deadline, body = time.monotonic() + seconds, bytearray()
        try:
            with self._http.stream("POST", self._url, json=request, timeout=seconds) as response:
                if not response.is_success:
                    kind = _RefusedInputError if response.status_code in (400, 413, 422) else FoldlineError
                    raise self._failure(f"refused the request (HTTP {response.status_code})", kind)
                for piece in response.iter_bytes():
                    body += piece
                    if time.monotonic() > deadline:
                        raise self._failure(f"gave no answer in {seconds:g} s")
            rows = sorted(msgspec.json.decode(body, type=_Answer).data, key=lambda row: row.index)
            vectors = np.array([row.embedding for row in rows], dtype=np.float32)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._failure(f"cannot be reached ({type(error).__name__})") from None
        except ValueError:
            raise self._failure("answered with no embeddings") from None
        if len(vectors) != len(texts) or not 0 < vectors.shape[1] <= MOST_DIMENSIONS or not np.isfinite(vectors).all():
            raise self._failure("did not answer with one embedding for each text")
        return unit_rows(vectors)

    def _failure(self, cause: str, kind: type[FoldlineError] = FoldlineError) -> FoldlineError:
        settings = "FOLDLINE_EMBEDDINGS_MODEL, FOLDLINE_EMBEDDINGS_BASE_URL and FOLDLINE_EMBEDDINGS_API_KEY"
        return kind("embedder_unavailable", f"The embeddings server {cause}. Check {settings}.")
