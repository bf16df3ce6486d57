"""Search and recall over what is indexed and the newest of what is not. Computing happens off the event loop."""

import asyncio
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy.ext.asyncio import AsyncConnection

from foldline_api.search.indexes import Indexes
from foldline_core.recall.chunks import Passage, prepare_chunks
from foldline_core.recall.index import Index, index_chunks, join_indexes
from foldline_core.recall.packing import MAX_PASSAGES_PER_TURN, pack, passages_wanted
from foldline_core.recall.passages import best_passage, mark_cuts
from foldline_core.recall.ranking import Filters, rank
from foldline_core.store import search
from foldline_core.store.search import Key
from foldline_core.store.sessions import Session
from foldline_core.tokens import Count
from foldline_core.turns import Turn

MAX_TAILS = 4


class Hit(NamedTuple):
    session: Session
    passage: Passage
    score: float


class Found(NamedTuple):
    hits: list[Hit]
    weights: dict[str, float]
    unsearched: dict[str, list[range]]
    """By session id, the turns within the filters' range that the bounds on one search left out."""

    def texts(self) -> list[str]:
        """Each hit's words, no longer than one passage."""
        return [
            mark_cuts(best_passage(passage.text, self.weights), before=passage.number > 0, after=not passage.last)
            for _, passage, _ in self.hits
        ]


async def find(
    connection: AsyncConnection,
    indexes: Indexes,
    sessions: Sequence[Session],
    query: str,
    filters: Filters,
    limit: int,
    *,
    per_turn: int = 1,
) -> Found:
    """The best passages of the sessions, which come most wanted first in case they cannot all be searched."""
    searched: list[Index] = []
    known: dict[Key, Passage] = {}
    unsearched: dict[str, list[range]] = {}
    room, tails = indexes.search_bytes, MAX_TAILS
    for session in sessions:
        first, last = filters.first or 1, min(filters.last or session.last_seq, session.last_seq)
        gaps = [range(first, last + 1)]
        if room > 0:
            span = await indexes.get(connection, session, filters.last)
            room, index, tail = room - span.size, span.chunks, []
            behind = range(max(first, span.last + 1), last + 1)
            if tails and any(seq not in filters.skip for seq in behind):
                tails -= 1
                tail = await connection.run_sync(search.tail, session, behind[0], last)
                index, fresh = await asyncio.to_thread(_with_tail, index, tail)
                known |= {(session.pk, passage.seq, passage.number): passage for passage in fresh}
            searched.append(index)
            gaps = [range(first, min(span.first, last + 1)), range(behind.start, tail[0].seq if tail else last + 1)]
        if any(gaps):
            unsearched[session.id] = [gap for gap in gaps if gap]

    # Oldest first, so that of equal hits the newest session's leads.
    owners = sessions[: len(searched)][::-1]
    matches, weights = await asyncio.to_thread(rank, searched[::-1], query, filters, limit, per_turn=per_turn)
    keys = [(owners[match.source].pk, match.seq, match.number) for match in matches]
    known |= await connection.run_sync(search.passages, [key for key in keys if key not in known])
    hits = [Hit(owners[m.source], known[key], m.score) for m, key in zip(matches, keys, strict=True) if key in known]
    return Found(hits, weights, unsearched)


async def recall(
    connection: AsyncConnection,
    indexes: Indexes,
    session: Session,
    query: str,
    allowance: int,
    count: Count,
    shown: Collection[int],
) -> str:
    """The text of the message of recalled turns, within `allowance` tokens. Empty when there is nothing to add."""
    # A system message that is not being served has been replaced or crowded out, and must not come back as a rule.
    filters = Filters(roles=("user", "assistant", "tool"), skip=frozenset(shown))
    wanted = passages_wanted(allowance)
    found = await find(connection, indexes, [session], query, filters, wanted, per_turn=MAX_PASSAGES_PER_TURN)
    return await asyncio.to_thread(pack, [hit.passage for hit in found.hits], found.weights, allowance, count)


def _with_tail(index: Index, tail: Sequence[Turn]) -> tuple[Index, list[Passage]]:
    chunks = prepare_chunks(tail)
    return join_indexes([index, index_chunks(chunks)]), [chunk.passage for chunk in chunks]
