"""Ranks chunks by their terms, their meaning, their neighbours, and who spoke when.

The weights were tuned by hand on how much of the evidence is recalled for the chats in docs/evaluation.md.
"""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from foldline_core.messages.view import Role
from foldline_core.search.chunks import hash_terms
from foldline_core.search.dates import closeness
from foldline_core.search.embedding import ENGLISH, Embedder
from foldline_core.search.index import ROLES, Index, seconds
from foldline_core.search.query import Query, read_query
from foldline_core.search.relevance import above_floor, rarity, relevance, telling_share

Scores = NDArray[np.float64]

BM25_K1 = 1.2
BM25_B = 0.4
# BM25's length penalty stops growing at this many mean lengths, so that a rare term in a huge output is still found.
MAX_LENGTH = 3

# The share of a term's score that a chunk gets, by its distance from the match. More goes forward than backward,
# because an answer follows its question.
REACH = {-4: 0.2, -3: 0.3, -2: 0.4, -1: 0.6, 0: 1.0, 1: 0.8, 2: 0.6, 3: 0.45, 4: 0.35, 5: 0.25, 6: 0.2}

# Each signal is scaled to at most 1 before it is weighted.
OWN_TERMS_WEIGHT = 0.3
NEARBY_TERMS_WEIGHT = 1.0
MEANING_WEIGHT = 0.7
PREVIOUS_MEANING_WEIGHT = 0.15
DATE_WEIGHT = 0.5
# A cosine this many standard deviations above the mean is as good as any.
FULL_MEANING_DEVIATIONS = 4
# A chunk with no matching term or date nearby is found only if its cosine is at least this.
MIN_COSINE = 0.2
MIN_CLOSENESS = 0.1
# What a score is multiplied by when the query names the speaker, or says "my" or "you told me".
SPEAKER_FACTOR = 2.0
ROLE_FACTOR = 1.5
ANSWER_FACTOR = 1.01
SORTED_PER_MATCH = 4

_OFFSETS, _SHARES = np.array(list(REACH)), np.array(list(REACH.values()))
_GAP = max(map(abs, REACH))


class Filters(Struct, frozen=True):
    """The limits on which chunks may be found, all inclusive. Excluded chunks still raise their neighbours' scores."""

    roles: Collection[Role] = ()
    first: int | None = None
    last: int | None = None
    since: datetime | None = None
    until: datetime | None = None
    skip: Collection[int] = ()
    """Turns to leave out of the last index, which is the most important one."""


class Match(NamedTuple):
    source: int
    """The position, among the indexes searched, of the one that holds the chunk."""
    seq: int
    number: int
    score: float
    relevance: float


class Ranking(NamedTuple):
    matches: list[Match]
    weights: dict[str, float]
    """The weight of each query term, which is higher the rarer it is in these conversations."""


def rank(
    indexes: Sequence[Index], text: str, filters: Filters, limit: int, *, per_turn: int, embedder: Embedder = ENGLISH
) -> Ranking:
    """Return the best chunks, at most `per_turn` from any turn. Ties go to the later chunk."""
    sizes = [len(index.rows) for index in indexes]
    if not sum(sizes):
        return Ranking([], {})
    rows = np.concatenate([index.rows for index in indexes]) if len(indexes) > 1 else indexes[0].rows
    sources = np.repeat(np.arange(len(indexes)), sizes)
    # Leave a gap between conversations, so that a match in one does not raise the scores of the next.
    places = np.arange(len(rows)) + (sources + 1) * _GAP
    query = read_query(text, {speaker for index in indexes for speaker in index.speakers}, embedder)
    allowed = _allowed(rows, filters, is_last=sources == len(indexes) - 1)

    own, nearby, weights, matched, asked = _term_scores(indexes, rows["length"], places, query)
    cosines = above_floor(np.concatenate([index.cosines(query.vector) for index in indexes]))
    meaning = np.zeros(places[-1] + 1)
    meaning[places] = query.trust * _prominence(cosines)
    dated = closeness(query.text, rows["time"])
    scores = (
        (OWN_TERMS_WEIGHT * own + NEARBY_TERMS_WEIGHT * nearby) / (nearby.max(where=allowed, initial=0) or 1)
        + MEANING_WEIGHT * meaning[places]
        + PREVIOUS_MEANING_WEIGHT * meaning[places - 1]
        + DATE_WEIGHT * dated
    ) * _speaker_factors(indexes, rows["role"], query)
    if query.asks and query.role != "user" and not query.speakers:
        _put_answers_first(scores, rows, places)

    found = np.flatnonzero(allowed & ((nearby > 0) | (cosines * query.trust >= MIN_COSINE) | (dated >= MIN_CLOSENESS)))
    matches: list[Match] = []
    taken: dict[tuple[int, int], int] = {}
    for row in _best_first(found, scores, SORTED_PER_MATCH * limit):
        turn = int(sources[row]), int(rows["seq"][row])
        taken[turn] = taken.get(turn, 0) + 1
        if taken[turn] <= per_turn:
            likely = relevance(float(matched[row]), asked, len(rows), float(cosines[row]), query)
            matches.append(Match(*turn, int(rows["number"][row]), float(scores[row]), likely))
            if len(matches) == limit:
                break
    return Ranking(matches, weights)


def _put_answers_first(scores: Scores, rows: NDArray[Any], places: NDArray[Any]) -> None:
    """Rank the reply to a user's question just above it. The question matches the query best, but the reply answers."""
    is_answered = rows["asks"][:-1] & (rows["role"][1:] == ROLES.index("assistant")) & (np.diff(places) == 1)
    asked = np.flatnonzero(is_answered)
    scores[asked + 1] = np.maximum(scores[asked + 1], scores[asked] * ANSWER_FACTOR)


def _best_first(rows: NDArray[np.intp], scores: Scores, likely_needed: int) -> Iterator[np.intp]:
    """Yield the rows by falling score. Only the top ones are sorted at first, since a full sort is the main cost."""
    own = scores[rows]
    bar = np.partition(own, -likely_needed)[-likely_needed] if len(own) > likely_needed else 0
    for part in (own >= bar, own < bar):
        yield from rows[part][np.argsort(own[part], kind="stable")[::-1]]


class _TermScores(NamedTuple):
    own: Scores
    """Each chunk's own BM25."""
    nearby: Scores
    """Its BM25 with each term taken from its best neighbour."""
    weights: dict[str, float]
    matched: Scores
    """The total rarity of the query's terms that it has, out of `asked`."""
    asked: float


def _term_scores(
    indexes: Sequence[Index], lengths: NDArray[np.int32], places: NDArray[Any], query: Query
) -> _TermScores:
    hashes = hash_terms(query.weights)
    # A lookup on the low 16 bits of each hash rules out nearly every other term in one pass.
    wanted = np.zeros(1 << 16, dtype=bool)
    wanted[hashes.view("<u2")[::2]] = True
    held = np.concatenate([index.terms for index in indexes]) if len(indexes) > 1 else indexes[0].terms
    likely = np.flatnonzero(wanted.take(held.view("<u2")[::2]))
    likely_hashes, likely_rows = held[likely], np.searchsorted(np.cumsum(lengths), likely, side="right")

    damping = BM25_K1 * (1 - BM25_B + BM25_B * np.minimum(lengths / (lengths.mean() or 1), MAX_LENGTH))
    own, nearby, weights = np.zeros(len(lengths)), np.zeros(places[-1] + _GAP + 1), {}
    matched, asked = np.zeros(len(lengths)), 0.0
    for (term, weight), hashed in zip(query.weights.items(), hashes, strict=True):
        rows, counts = _runs(likely_rows[likely_hashes == hashed])
        weights[term] = weight * float(np.log1p((len(lengths) - len(rows) + 0.5) / (len(rows) + 0.5)))
        rare = weight * telling_share(term) * rarity(len(rows), len(lengths))
        asked += rare
        if not len(rows):
            continue
        matched[rows] += rare
        scores = weights[term] * counts * (BM25_K1 + 1) / (counts + damping[rows])
        own[rows] += scores
        best = np.zeros_like(nearby)
        np.maximum.at(best, np.add.outer(places[rows], _OFFSETS).ravel(), np.outer(scores, _SHARES).ravel())
        nearby += best
    return _TermScores(own, nearby[places], weights, matched, asked)


def _runs(ordered: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """`np.unique` with counts, for values that are in order already."""
    ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], len(ordered) > 0))
    return ordered[ends], ends - np.append(-1, ends[:-1])


def _prominence(cosines: NDArray[np.float32]) -> NDArray[Any]:
    """Scale cosines from 0 to 1 by how far they exceed the mean, since raw ones vary with language and subject."""
    known = cosines[cosines != 0]
    if not len(known):
        return cosines
    deviations = (cosines - float(known.mean())) / (float(known.std()) + 1e-6)
    return np.where(cosines != 0, (deviations / FULL_MEANING_DEVIATIONS).clip(0, 1), 0)


def _speaker_factors(indexes: Sequence[Index], roles: NDArray[np.int8], query: Query) -> Scores:
    if query.speakers:
        named = [
            np.array([name in query.speakers for name in index.speakers], dtype=bool)[index.rows["speaker"]]
            for index in indexes
        ]
        return np.where(np.concatenate(named), SPEAKER_FACTOR, 1.0)
    return np.where(roles == (ROLES.index(query.role) if query.role else -1), ROLE_FACTOR, 1.0)


def _allowed(rows: NDArray[Any], filters: Filters, *, is_last: NDArray[np.bool_]) -> NDArray[np.bool_]:
    allowed = ~(is_last & np.isin(rows["seq"], list(filters.skip))) if filters.skip else np.ones(len(rows), dtype=bool)
    if filters.roles:
        allowed &= np.isin(rows["role"], [ROLES.index(role) for role in filters.roles])
    if filters.first is not None:
        allowed &= rows["seq"] >= filters.first
    if filters.last is not None:
        allowed &= rows["seq"] <= filters.last
    if filters.since:
        allowed &= rows["time"] >= seconds(filters.since)
    if filters.until:
        allowed &= rows["time"] <= seconds(filters.until)
    return allowed
