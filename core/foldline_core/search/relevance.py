"""How likely a passage is to matter to a request. Unlike a rank's score, this can be compared between searches."""

import math

import numpy as np

from foldline_core.language.terms import LIGHT_TERMS
from foldline_core.search.embedding import Vectors
from foldline_core.search.query import Query

UNSEEN_PASSAGES = 300
"""Rarity is judged as if this many more passages had none of the terms. Among a few, no word is rare."""
FLOOR_SAMPLES = 5
LIGHT_SHARE = 0.2


def rarity(frequency: int, total: int) -> float:
    """Return the inverse document frequency of a term that `frequency` of `total` passages have."""
    return math.log1p((max(0, total - frequency) + UNSEEN_PASSAGES + 0.5) / (frequency + 0.5))


def telling_share(term: str) -> float:
    """Return how much of its rarity a term keeps. A word like "tell" says little even where it is rare."""
    return LIGHT_SHARE if term in LIGHT_TERMS else 1


def above_floor(cosines: Vectors) -> Vectors:
    """Rescale cosines so that the lowest is 0. Some embedders give even unrelated texts 0.7. A 0 means no vector."""
    known = cosines[cosines != 0]
    floor = max(0.0, float(known.min())) if len(known) >= FLOOR_SAMPLES else 0.0
    scaled: Vectors = np.where(cosines != 0, (cosines - floor) / max(1 - floor, 0.05), 0).astype(np.float32)
    return scaled


def relevance(matched: float, asked: float, total: int, cosine: float, query: Query) -> float:
    """Return from 0 to 2: the share of the query's weight that the passage has, plus how close their meanings are.

    A match counts in full only if it weighs as much as one term that a single passage has. Where the embedder cannot
    be trusted, the terms count double.
    """
    share = matched / (asked or 1) * min(1, matched / rarity(1, total))
    trust = min(1, query.trust) if cosine else 0
    return share + trust * cosine + (1 - trust) * share
