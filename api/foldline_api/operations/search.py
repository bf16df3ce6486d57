"""Searching sessions: their search index, and their tail, which is the newest turns that are not yet indexed.

Ranking runs in a thread and holds no database connection, so that searches do not delay context reads.
"""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from foldline_api.runtime.resources import Runtime
from foldline_core.messages.conversion import read_message
from foldline_core.messages.turns import Turn
from foldline_core.messages.view import Role
from foldline_core.search.chunks import ROLE_OF_KIND, Passage, prepare_chunks, written_parts
from foldline_core.search.embedding import ENGLISH, Embedder
from foldline_core.search.index import Index, index_chunks, join_indexes
from foldline_core.search.passages import PASSAGE_CHARS, best_passage, mark_cuts
from foldline_core.search.ranking import Filters, rank
from foldline_core.store import search, sessions, turns
from foldline_core.store.search import Key
from foldline_core.store.sessions import Address, Session

MAX_USER_SESSIONS = 200
"""A search over a user's sessions covers this many of the most recently active."""
MAX_TAILS = 4
"""One search scans the tails of at most this many sessions. Set by hand: each tail is embedded during the request."""


class Hit(NamedTuple):
    session: Session
    passage: Passage
    score: float
    relevance: float


class Found(NamedTuple):
    """The result of a search."""

    hits: list[Hit]
    weights: dict[str, float]
    """The weight of each term of the query, which decides the part of a long passage that is shown."""
    unsearched: dict[str, list[range]]
    """For each session id, the requested turns that were skipped because one search covers only so much."""

    async def texts(self) -> list[str]:
        """Return each hit's text, cut to at most one passage's length."""
        if all(len(hit.passage.text) <= PASSAGE_CHARS for hit in self.hits):
            return self._texts()
        return await asyncio.to_thread(self._texts)

    def _texts(self) -> list[str]:
        return [
            mark_cuts(best_passage(passage.text, self.weights), before=passage.number > 0, after=not passage.last)
            for _, passage, *_ in self.hits
        ]


async def find(
    runtime: Runtime,
    wanted: Sequence[Session],
    query: str,
    filters: Filters,
    limit: int,
    *,
    per_turn: int = 1,
) -> Found:
    """Return the passages of the `wanted` sessions that best match `query`.

    List the most important session first: once the indexes reach the size limit of one search, the rest are skipped.
    """

    async def page_back(pk: int, first: int, last: int) -> search.Page:
        return await runtime.query(search.page_back, pk, first, last, runtime.embedder.name)

    indexes: list[Index] = []
    passages: dict[Key, Passage] = {}
    unsearched: dict[str, list[range]] = {}
    bytes_left, tails_left = runtime.indexes.search_bytes, MAX_TAILS
    for session in wanted:
        first = filters.first or 1
        last = min(filters.last or session.last_seq, session.last_seq)
        gaps = [range(first, last + 1)]
        if bytes_left > 0:
            indexed = await runtime.indexes.get(page_back, session, filters.last)
            bytes_left -= indexed.size
            index, tail = indexed.chunks, []
            unindexed = range(max(first, indexed.last + 1), last + 1)
            if tails_left and any(session is not wanted[0] or seq not in filters.skip for seq in unindexed):
                tails_left -= 1
                tail = await runtime.query(search.tail, session, unindexed[0], last)
                index, tail_passages = await asyncio.to_thread(_with_tail, index, tail, runtime.embedder)
                passages |= {(session.pk, passage.seq, passage.number): passage for passage in tail_passages}
            indexes.append(index)
            before_index = range(first, min(indexed.first, last + 1))
            before_tail = range(unindexed.start, tail[0].seq if tail else last + 1)
            gaps = [before_index, before_tail]
        if any(gaps):
            unsearched[session.id] = [gap for gap in gaps if gap]

    # `rank` breaks ties in favour of later indexes, so the most important session has to come last.
    searched = wanted[: len(indexes)][::-1]
    matches, weights = await asyncio.to_thread(
        rank, indexes[::-1], query, filters, limit, per_turn=per_turn, embedder=runtime.embedder
    )
    keys = [(searched[match.source].pk, match.seq, match.number) for match in matches]
    passages |= await runtime.query(search.passages, [key for key in keys if key not in passages])
    # A passage is missing if its turn was deleted during the search.
    hits = [
        Hit(searched[match.source], passages[key], match.score, match.relevance)
        for match, key in zip(matches, keys, strict=True)
        if key in passages
    ]
    return Found(hits, weights, unsearched)


def _with_tail(index: Index, tail: Sequence[Turn], embedder: Embedder) -> tuple[Index, list[Passage]]:
    """Return the index extended by the tail's turns, and their passages, which are not stored yet."""
    chunks = prepare_chunks(tail)
    return join_indexes([index, index_chunks(chunks, with_vectors=embedder is ENGLISH)]), [
        chunk.passage for chunk in chunks
    ]


def turn_text(runtime: Runtime, address: Address, seq: int) -> tuple[Role, str]:
    """Return the role and the whole text of one turn, as it was posted."""
    with runtime.engine.connect() as connection:
        found = turns.original(connection, sessions.get(connection, address), seq)
    message = read_message(found.message, found.format)
    return ROLE_OF_KIND[found.kind], "\n".join(written_parts(message.parts))
