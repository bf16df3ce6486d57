"""The sources that recall draws on: the user's sessions, the graph of their entities, and knowledge bases."""

import asyncio
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import Connection

from foldline_api.operations.search import find
from foldline_api.runtime.resources import Runtime
from foldline_core.context.plan import corrected_turns
from foldline_core.language.echoes import Fingerprint, mask_echoes
from foldline_core.longterm.documents import DocumentHit, rank_passages
from foldline_core.longterm.graph import around, build_graph, keys_named_in
from foldline_core.longterm.recalling import Offer, document_offer, edge_offer, follow_up_discount, turn_offer
from foldline_core.messages.view import Role
from foldline_core.search.packing import MAX_PASSAGES_PER_TURN
from foldline_core.search.query import query_terms, read_query
from foldline_core.search.ranking import Filters
from foldline_core.store import corrections, graph, passages, search, sessions, versions
from foldline_core.store.sessions import Session

# These were set by hand.
OFFERS = 40
GRAPH_OFFERS = 16
GRAPH_REQUEST_CHARS = 2_000
DOCUMENT_OFFERS = 6
# System messages are never recalled: an old one may have been replaced, and the agent would obey it again.
RECALLED_ROLES: tuple[Role, ...] = ("user", "assistant", "tool")


class Pool(NamedTuple):
    offers: list[Offer]
    sources: Sequence[Session] = ()
    """The sessions that the offers are from, as they were before the offers were read."""


async def other_sessions(runtime: Runtime, session: Session, text: str) -> list[Session]:
    """Return those of the user's other sessions that are worth searching for this text, the likeliest first."""
    if not session.user_id:
        return []
    return await runtime.query(search.likely_sessions, session, list(query_terms(text)))


async def from_turns(
    runtime: Runtime,
    session: Session,
    searched: Sequence[Session],
    text: str,
    skipped: Collection[int] = (),
    before: Sequence[str] = (),
) -> Pool:
    """Search these sessions.

    `skipped` are turns of the reader's own `session` that are not wanted, and `before` is what was said before `text`.
    """
    filters = Filters(roles=RECALLED_ROLES, skip=skipped)
    found = await find(runtime, searched, text, filters, OFFERS, per_turn=MAX_PASSAGES_PER_TURN)
    sources = list({hit.session.pk: hit.session for hit in found.hits}.values())
    withheld, forgotten = await runtime.query(_withheld, session, sources) if sources else ({}, [])
    # What a review holds back in another session is left out too.
    discount = follow_up_discount(found.weights, before)
    offers = [
        turn_offer(passage, source.pk, None if source.pk == session.pk else source.id, found.weights)._replace(
            score=score, relevance=relevance - discount * (source.pk == session.pk)
        )
        for source, passage, score, relevance in found.hits
        if not (source.pk != session.pk and source.policy.review and passage.seq > source.through_seq)
        and passage.seq not in withheld.get(source.pk, ())
        and mask_echoes(passage.text, forgotten) == passage.text
    ]
    return Pool(offers, sources)


def _withheld(
    connection: Connection, session: Session, sources: Sequence[Session]
) -> tuple[dict[int, frozenset[int]], list[Fingerprint]]:
    """Return what recall must not bring back: the turns whose words were corrected, and the forgotten values."""
    overridden = corrections.of_sessions(connection, [each.pk for each in sources])
    forgotten = versions.forgotten(connection, [session, *sources])
    return {pk: corrected_turns(own) for pk, own in overridden.items()}, forgotten


async def from_graph(runtime: Runtime, session: Session, text: str, skipped: Collection[int] = ()) -> Pool:
    """Return what holds now of the entities that the text names, and of their neighbours."""
    keys, user = keys_named_in(text[-GRAPH_REQUEST_CHARS:]), session.user_id
    names_any = bool(user) and await runtime.query(graph.names_any, session.tenant, user or "", keys)
    if not names_any:
        return Pool([])

    def look_up() -> Pool:
        with runtime.snapshot() as connection:
            return _neighbourhood(connection, session, keys, skipped)

    return await asyncio.to_thread(look_up)


def _neighbourhood(connection: Connection, session: Session, keys: list[str], skipped: Collection[int]) -> Pool:
    stated = graph.near(connection, session.tenant, session.user_id or "", keys)
    near = around(build_graph(stated), keys, datetime.max.replace(tzinfo=UTC))
    named = {near.merged.get(key, key) for key in keys}
    edges = [
        edge for edge in near.edges if not (edge.first.session_pk == session.pk and edge.first.fact.seq in skipped)
    ]
    edges.sort(key=lambda edge: (named.isdisjoint((edge.subject, edge.object)), -edge.first.fact.weight))
    del edges[GRAPH_OFFERS:]
    sources = sessions.by_pks(connection, {edge.first.session_pk for edge in edges})
    return Pool([edge_offer(near, edge) for edge in edges], sources)


async def search_bases(runtime: Runtime, tenant: str, names: Sequence[str], text: str) -> list[DocumentHit]:
    """Return the best passages of these knowledge bases, by terms and by meaning. A missing base has none."""
    query = await asyncio.to_thread(read_query, text, (), runtime.embedder)
    found = await runtime.query(passages.search, tenant, names, query.weights, query.vector, runtime.embedder.name)
    return await asyncio.to_thread(rank_passages, found.candidates, query, found.frequencies, found.total)


async def from_knowledge(runtime: Runtime, session: Session, text: str, limit: int = DOCUMENT_OFFERS) -> Pool:
    names = session.policy.knowledge
    hits = await search_bases(runtime, session.tenant, names, text) if names else []
    return Pool(
        [document_offer(hit.passage)._replace(score=hit.score, relevance=hit.relevance) for hit in hits[:limit]]
    )
