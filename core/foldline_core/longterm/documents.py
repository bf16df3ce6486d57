"""Cutting a document into passages, and ranking the passages that Postgres has found for a query."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from foldline_core.language.secrets import mask
from foldline_core.language.unicode import storable
from foldline_core.search.chunks import TERM_HASH, hash_terms
from foldline_core.search.embedding import DIMENSIONS, Vectors, unit_rows
from foldline_core.search.passages import search_terms, split
from foldline_core.search.query import Query
from foldline_core.search.ranking import BM25_K1, MEANING_WEIGHT, MIN_COSINE
from foldline_core.search.relevance import above_floor, rarity, relevance, telling_share

HEADING_CHARS = 200
# A heading of Markdown, or a fence, inside which no line is a heading.
_LANDMARK = re.compile(r"^(?:(#{1,6})[ \t]+(\S.*)|[ \t]*(?:```|~~~).*)$", re.MULTILINE)


class Section(NamedTuple):
    """One passage of a document, with secrets masked."""

    heading: str
    """The document's title and the headings above the passage."""
    text: str

    @property
    def searched(self) -> str:
        return f"{self.heading}\n{self.text}"

    @property
    def terms(self) -> bytes:
        return hash_terms(search_terms(self.searched)).tobytes()


class Candidate(NamedTuple):
    base: str
    document_pk: int
    document_id: str
    title: str
    updated_at: datetime
    number: int
    heading: str
    text: str
    terms: bytes
    embedding: bytes | None


class DocumentHit(NamedTuple):
    passage: Candidate
    score: float
    relevance: float


def sections(title: str, text: str) -> Iterator[Section]:
    """Yield the passages in order. None crosses a heading."""
    text = mask(storable("\n".join(text.removeprefix("\ufeff").splitlines())))
    path, start, in_code = {0: mask(storable(title))}, 0, False

    def passages(end: int, next_level: int) -> Iterator[Section]:
        heading = " > ".join(dict.fromkeys(filter(None, path.values())))[-HEADING_CHARS:]
        body = text[start:end]
        # A heading with nothing under it is itself the text.
        if not body.strip() and next_level <= max(path):
            body = path[max(path)]
        return (Section(heading, piece.strip()) for piece in split(body) if piece.strip())

    for found in _LANDMARK.finditer(text):
        if not found[1]:
            in_code = not in_code
        elif not in_code:
            yield from passages(found.start(), len(found[1]))
            level, start = len(found[1]), found.end()
            path = {above: name for above, name in path.items() if above < level} | {level: found[2].strip("# \t")}
    yield from passages(len(text), 1)


def folded(vectors: Vectors) -> Vectors:
    """Return vectors of any width at the width of the nearest-neighbour index, by adding up their slices.

    That is a random projection, which keeps cosines well enough to find candidates. They are then ranked exactly.
    """
    padded = np.pad(vectors, ((0, 0), (0, -vectors.shape[1] % DIMENSIONS)))
    signs = np.ones(padded.shape[1], np.float32)
    signs[DIMENSIONS:] -= 2 * (hash_terms(map(str, range(DIMENSIONS, len(signs)))) >> 16 & 1)
    return unit_rows((padded * signs).reshape(len(vectors), -1, DIMENSIONS).sum(axis=1))


def rank_passages(
    candidates: Sequence[Candidate], query: Query, frequencies: Mapping[str, int], total: int
) -> list[DocumentHit]:
    """Rank by terms and by meaning. `frequencies` counts the passages with each term, out of `total`."""
    if not candidates:
        return []
    weights = {term: weight * rarity(frequencies.get(term, 0), total) for term, weight in query.weights.items()}
    hashes, values = hash_terms(weights), np.array(list(weights.values()))
    counts = np.array([(np.frombuffer(each.terms, TERM_HASH)[:, None] == hashes).sum(axis=0) for each in candidates])
    by_terms = (counts * (BM25_K1 + 1) / (counts + BM25_K1)) @ values
    cosines = above_floor(np.array([_cosine(each.embedding, query.vector) for each in candidates], np.float32))
    scores = by_terms / (by_terms.max() or 1) + MEANING_WEIGHT * query.trust * cosines / max(
        float(cosines.max()), 2 * MIN_COSINE
    )
    telling = values * np.array([telling_share(term) for term in weights])
    found = zip(candidates, scores, (counts > 0) @ telling, cosines, strict=True)
    hits = [
        DocumentHit(passage, float(score), relevance(float(matched), float(telling.sum()), total, float(cosine), query))
        for passage, score, matched, cosine in found
        if matched or cosine * query.trust >= MIN_COSINE
    ]
    return sorted(hits, key=lambda hit: (-hit.score, hit.passage.document_pk, hit.passage.number))


def _cosine(embedding: bytes | None, vector: Vectors | None) -> float:
    if embedding is None or vector is None or len(embedding) != 2 * len(vector):
        return 0
    return float(np.frombuffer(embedding, ">f2").astype(np.float32) @ vector)
