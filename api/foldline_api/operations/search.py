"""Search and recall over what is indexed and the newest of what is not.

Computing happens off the event loop, and with no connection held, so that searches hold up no context.
"""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from foldline_api.runtime.resources import Runtime
from foldline_core.errors import NotFoundError
from foldline_core.messages.conversion import read_message
from foldline_core.messages.turns import Turn
from foldline_core.messages.view import Role
from foldline_core.search.chunks import ROLE_OF_KIND, Passage, prepare_chunks, written_parts
from foldline_core.search.index import Index, index_chunks, join_indexes
from foldline_core.search.passages import PASSAGE_CHARS, best_passage, mark_cuts
from foldline_core.search.ranking import Filters, rank
from foldline_core.store import search, sessions, turns
from foldline_core.store.search import Key
from foldline_core.store.sessions import Address, Session

MAX_USER_SESSIONS = 200
"""A search over a user's sessions covers this many of the most recently active."""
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

    async def texts(self) -> list[str]:
        """Each hit's words, no longer than one passage."""
        if all(len(hit.passage.text) <= PASSAGE_CHARS for hit in self.hits):
            return self._texts()
        return await asyncio.to_thread(self._texts)

    def _texts(self) -> list[str]:
        return [
            mark_cuts(best_passage(passage.text, self.weights), before=passage.number > 0, after=not passage.last)
            for _, passage, _ in self.hits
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
    """The best passages of the sessions, which come most wanted first in case they cannot all be searched."""

    async def page_back(pk: int, first: int, last: int) -> search.Page:
        return await runtime.query(search.page_back, pk, first, last)

    searched: list[Index] = []
    known: dict[Key, Passage] = {}
    unsearched: dict[str, list[range]] = {}
    room, tails = runtime.indexes.search_bytes, MAX_TAILS
    for session in wanted:
        first, last = filters.first or 1, min(filters.last or session.last_seq, session.last_seq)
        gaps = [range(first, last + 1)]
        if room > 0:
            span = await runtime.indexes.get(page_back, session, filters.last)
            room, index, tail = room - span.size, span.chunks, []
            behind = range(max(first, span.last + 1), last + 1)
            if tails and any(seq not in filters.skip for seq in behind):
                tails -= 1
                tail = await runtime.query(search.tail, session, behind[0], last)
                index, fresh = await asyncio.to_thread(_with_tail, index, tail)
                known |= {(session.pk, passage.seq, passage.number): passage for passage in fresh}
            searched.append(index)
            gaps = [range(first, min(span.first, last + 1)), range(behind.start, tail[0].seq if tail else last + 1)]
        if any(gaps):
            unsearched[session.id] = [gap for gap in gaps if gap]

    # Oldest first, so that of equal hits the newest session's leads.
    owners = wanted[: len(searched)][::-1]
    matches, weights = await asyncio.to_thread(rank, searched[::-1], query, filters, limit, per_turn=per_turn)
    keys = [(owners[match.source].pk, match.seq, match.number) for match in matches]
    known |= await runtime.query(search.passages, [key for key in keys if key not in known])
    hits = [Hit(owners[m.source], known[key], m.score) for m, key in zip(matches, keys, strict=True) if key in known]
    return Found(hits, weights, unsearched)


def _with_tail(index: Index, tail: Sequence[Turn]) -> tuple[Index, list[Passage]]:
    chunks = prepare_chunks(tail)
    return join_indexes([index, index_chunks(chunks)]), [chunk.passage for chunk in chunks]


def turn_text(runtime: Runtime, address: Address, seq: int) -> tuple[Role, str]:
    """Gives the role and the whole text of one turn, as it was posted."""
    with runtime.engine.connect() as connection:
        session = sessions.get(connection, address)
        found = turns.originals(connection, session.pk, seq, seq)
    if not found:
        raise NotFoundError("turn_not_found", f"There is no turn {seq}: the session has {session.last_seq} turns.")
    message = read_message(found[0].message, found[0].format)
    return ROLE_OF_KIND[found[0].kind], "\n".join(written_parts(message.parts))
