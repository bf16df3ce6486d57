"""Recall by itself: deciding once for each request of a fold what to recall, and keeping that in its place."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import NamedTuple

from foldline_api.operations import sources
from foldline_api.operations.sources import Pool
from foldline_api.runtime.context_cache import LoadedFold
from foldline_api.runtime.resources import Runtime
from foldline_core.context.inserts import RECALL_HEADING, Insert
from foldline_core.language.tokens import FRAMING_TOKENS
from foldline_core.longterm.recalling import FOLLOWED_TURNS, best_relevance, queries, select
from foldline_core.messages.turns import Turn
from foldline_core.store import inserts
from foldline_core.store.sessions import Session

ROOM_SHARE = 0.25
"""The most of the room that one request recalls, unless `recall_share` is lower. Set by hand."""


class Recall(NamedTuple):
    insert: Insert
    sources: list[Session]


def undecided_request(loaded: LoadedFold) -> Turn | None:
    """Return the latest request, if a model is about to be called and this fold has not yet recalled for it."""
    policy, newest = loaded.session.policy, loaded.turns.get(loaded.last_seq)
    if (
        policy.recall != "auto"
        or not policy.recall_share
        or loaded.context.pending
        or (newest and newest.kind == "reply")
    ):
        return None
    return None if loaded.has_recalled else loaded.latest_request


async def recall_for(runtime: Runtime, loaded: LoadedFold, request: Turn, most_tokens: int | None = None) -> Recall:
    session, policy, count = loaded.session, loaded.session.policy, loaded.style.count
    # The recalled text goes before the request, unless that would part a call from its result or change the prefix.
    is_last = request.seq == loaded.last_seq and not request.message.results
    nothing = Insert(request.seq, loaded.last_seq, loaded.last_seq - is_last, ())
    spans = loaded.context.coverage
    has_own = any(span.fate != "verbatim" and span.last > loaded.prompt.turns for span in spans)
    asked = queries(request.message.text) if has_own or session.user_id or policy.knowledge else []
    if not asked:
        return Recall(nothing, [])
    skipped = {seq for first, last, fate in spans if fate == "verbatim" for seq in range(first, last + 1)}
    skipped.add(request.seq)
    earlier = (loaded.turns.get(seq) for seq in range(request.seq - FOLLOWED_TURNS, request.seq))
    before = [turn.message.text for turn in earlier if turn]

    async def from_turns(text: str) -> Pool:
        searched = [session] * has_own + await sources.other_sessions(runtime, session, text)
        return await sources.from_turns(runtime, session, searched, text, skipped if has_own else (), before)

    pools = [
        await sources.from_graph(runtime, session, request.message.text, skipped),
        await _best(asked, lambda text: sources.from_knowledge(runtime, session, text)),
        await _best(asked, from_turns),
    ]
    allowance = int(loaded.room * min(ROOM_SHARE, policy.recall_share))
    allowance = (
        min(allowance, allowance if most_tokens is None else most_tokens) - count(RECALL_HEADING) - 2 * FRAMING_TOKENS
    )
    present = "\n".join([loaded.stored.fold.memory, request.message.text, *(each.text for each in loaded.inserts)])
    loans = await asyncio.to_thread(select, [pool.offers for pool in pools], present, allowance, count)
    lenders = {loan.source for loan in loans}
    return Recall(
        nothing._replace(loans=loans).counted(count), [s for pool in pools for s in pool.sources if s.pk in lenders]
    )


async def _best(asked: list[tuple[str, float]], look_up: Callable[[str], Awaitable[Pool]]) -> Pool:
    """Return the pool of whichever query finds the most relevant passages."""
    pools = []
    for text, discount in asked:
        offers, found_in = await look_up(text)
        pools.append(Pool([offer._replace(relevance=offer.relevance - discount) for offer in offers], found_in))
    return max(pools, key=lambda pool: best_relevance(pool.offers))


async def with_insert(loaded: LoadedFold, new: Insert) -> LoadedFold:
    """Return the fold with one more insert, and its context built."""
    grown = replace(loaded, inserts=(*loaded.inserts, new), extension=None if new.loans else loaded.encoded)
    if new.loans:
        await asyncio.to_thread(grown.can_be_served)
    return grown


async def store(runtime: Runtime, loaded: LoadedFold, recall: Recall) -> None:
    """Store the decision, so that every later read of this fold repeats it. Raises OvertakenError if it is outdated."""

    def in_transaction() -> None:
        with runtime.engine.begin() as connection:
            inserts.store(connection, loaded.key, recall.insert, [loaded.session, *recall.sources])

    await asyncio.to_thread(in_transaction)
