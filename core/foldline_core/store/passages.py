"""The search index of knowledge bases: an inverted index of terms, and a nearest-neighbour index of embeddings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from sqlalchemy import BigInteger, Connection, LargeBinary, any_, bindparam, case, func, insert, literal, select, update
from sqlalchemy.dialects.postgresql import ARRAY

from foldline_core.longterm.documents import Candidate, Section, folded
from foldline_core.longterm.scopes import index_keys, scope, scoped_terms
from foldline_core.search.chunks import TERM_HASH, hash_terms
from foldline_core.search.embedding import Vectors
from foldline_core.search.relevance import rarity
from foldline_core.store import postings
from foldline_core.store.long_term_tables import bases, documents, passages

# These were set by hand. Higher ones find a little more, and make each search slower.
CANDIDATES = 40
"""How many passages are taken by their terms, and how many by their meaning."""
EXACT_PASSAGES = 2_000
"""A smaller base is compared in full, since an index that all bases share could miss its few passages."""
SAMPLE, COMMON_SHARE = 500, 0.02
JOINED_TERMS = 3


class Found(NamedTuple):
    candidates: list[Candidate]
    frequencies: dict[str, int]
    """How many passages have each term, as far as they were counted."""
    total: int
    """The number of passages, counted up to `EXACT_PASSAGES` in each base."""


_IN_BASE = passages.c.base == bindparam("base")
_HOLDERS = select(bases.c.holder).where(
    bases.c.tenant == bindparam("tenant"), bases.c.name.in_(bindparam("names", expanding=True))
)
_SIZE = select(func.count()).select_from(select(passages.c.base).where(_IN_BASE).limit(EXACT_PASSAGES).subquery())
_SAMPLE = select(
    func.string_agg(
        select(passages.c.terms).where(_IN_BASE).limit(SAMPLE).subquery().c.terms, literal(b""), type_=LargeBinary
    )
)
_POSTINGS = postings.query(passages.c.term_keys, passages.c.pk)
_DISTANCE = passages.c.sketch.cosine_distance(bindparam("sketch"))
_EMBEDDED = select(passages.c.pk).where(_IN_BASE, passages.c.embedder == bindparam("embedder")).limit(CANDIDATES)
# Adding 0 keeps the planner from using the shared index.
_NEAREST = {False: _EMBEDDED.order_by(_DISTANCE), True: _EMBEDDED.order_by(_DISTANCE + 0)}
_CANDIDATES = (
    select(
        bases.c.name,
        *documents.c["pk", "id", "title", "updated_at"],
        *passages.c["number", "heading", "text", "terms"],
        case((passages.c.embedder == bindparam("embedder"), passages.c.embedding)),
    )
    .select_from(passages.join(documents).join(bases))
    .where(passages.c.pk == any_(bindparam("pks", type_=ARRAY(BigInteger))))
    .where(documents.c.base.in_(bindparam("bases", expanding=True)))
)


def search(
    connection: Connection,
    tenant: str,
    names: Sequence[str],
    weights: Mapping[str, float],
    vector: Vectors | None,
    embedder: str,
) -> Found:
    """Return the passages of these bases that best match the weighted terms, and those nearest to the vector."""
    holders = connection.scalars(_HOLDERS, {"tenant": tenant, "names": list(names)}).all()
    wanted, frequencies, total = set[int](), Counter[str](), 0
    for base in holders:
        size = connection.execute(_SIZE, {"base": base}).scalar_one()
        by_terms, counted = _by_terms(connection, base, size, weights)
        wanted.update(by_terms)
        frequencies.update(counted)
        if vector is not None and vector.any():
            values = {"base": base, "embedder": embedder, "sketch": folded(vector[None])[0]}
            wanted.update(connection.scalars(_NEAREST[size < EXACT_PASSAGES], values))
        total += size
    rows = (
        connection.execute(_CANDIDATES, {"pks": list(wanted), "bases": holders, "embedder": embedder}) if wanted else ()
    )
    return Found(list(map(Candidate._make, rows)), frequencies, total)


def _by_terms(
    connection: Connection, base: int, size: int, weights: Mapping[str, float]
) -> tuple[list[int], dict[str, int]]:
    """Return the passages that best match the terms, and about how many of `size` passages have each term.

    In a big base, looking up a common term is slow and finds an arbitrary few. So a sample tells which terms are
    common, and the rarest terms are also looked up together.
    """
    keys = dict(zip(weights, scoped_terms(scope(base), hash_terms(weights)), strict=True))
    counts = dict.fromkeys(weights, 0)
    if size == EXACT_PASSAGES:
        sample = np.frombuffer(connection.scalar(_SAMPLE, {"base": base}) or b"", TERM_HASH)
        seen = (int(np.count_nonzero(sample == hashed)) for hashed in hash_terms(weights))
        counts = {term: min(size, times * size // SAMPLE) for term, times in zip(weights, seen, strict=True)}
    rarest = sorted(weights, key=counts.__getitem__)[:JOINED_TERMS]
    groups: list[tuple[str, ...]] = [(term,) for term in weights if counts[term] <= size * COMMON_SHARE]
    groups += [group for length in range(2, JOINED_TERMS + 1) for group in combinations(rarest, length)]
    groups = groups or [(term,) for term in rarest]

    held: dict[int, set[str]] = {}
    found = postings.read(connection, _POSTINGS, [[keys[term] for term in group] for group in groups])
    for group, rows in zip(groups, found, strict=True):
        if len(group) == 1:
            counts[group[0]] = len(rows)
        for (pk,) in rows:
            held.setdefault(pk, set()).update(group)
    worth = {term: weight * rarity(counts[term], size) for term, weight in weights.items()}
    return sorted(held, key=lambda pk: -sum(map(worth.__getitem__, held[pk])))[:CANDIDATES], counts


def add(connection: Connection, base: int, document: int, first: int, new: Sequence[Section]) -> None:
    """Store passages, numbered from `first`. They are found by their terms until they are embedded."""
    rows = [
        {"base": base, "document": document, "number": number, "terms": terms, **section._asdict()}
        | {"term_keys": index_keys(scope(base), terms)}
        for number, section, terms in ((number, each, each.terms) for number, each in enumerate(new, first))
    ]
    if rows:
        connection.execute(insert(passages), rows)


def not_embedded(connection: Connection, base: int, embedder: str, limit: int) -> dict[int, Section]:
    """Return passages that have no vector from this embedder, by their keys."""
    found: dict[int, Section] = {}
    # An index can find the names before and after one, but not those that differ from it.
    for is_other in (passages.c.embedder < embedder, passages.c.embedder > embedder):
        query = select(*passages.c["pk", "heading", "text"]).where(passages.c.base == base, is_other)
        rows = connection.execute(query.order_by(passages.c.embedder).limit(limit - len(found)))
        found |= {pk: Section(heading, text) for pk, heading, text in rows}
    return found


def set_vectors(connection: Connection, pks: Sequence[int], vectors: Vectors, embedder: str) -> None:
    rows = [
        {"key": pk, "embedder": embedder, "embedding": vector.astype(">f2").tobytes(), "sketch": sketch}
        for pk, vector, sketch in zip(pks, vectors, folded(vectors), strict=True)
    ]
    connection.execute(update(passages).where(passages.c.pk == bindparam("key")), rows)
