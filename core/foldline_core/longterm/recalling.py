"""Decides what a request recalls by itself, which for most requests is nothing, and writes each line with its source.

The thresholds were set by hand on the chats in docs/evaluation.md. Lower ones recall more, and every recalled token is
written to the prompt cache once and brings the next fold closer.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from foldline_core.context.inserts import Loan
from foldline_core.language.cues import cues_in, is_courtesy
from foldline_core.language.sentences import sentences
from foldline_core.language.terms import key_terms
from foldline_core.language.tokens import Count
from foldline_core.longterm.documents import Candidate
from foldline_core.longterm.graph import Edge, Graph, describe
from foldline_core.search.chunks import Passage
from foldline_core.search.packing import label, quoted
from foldline_core.search.passages import PASSAGE_CHARS, best_passage, mark_cuts, search_terms

LEAST_RELEVANCE = 0.6
"""Below this, nothing is recalled. At it, only the best passage or two are."""
FULL_RELEVANCE = 0.85
LEAST_TOKENS, MOST_TOKENS = 200, 2_000
JUDGED_OFFERS = 8
"""How many of the best-ranked passages are asked for their relevance."""
LEAST_SCORE_SHARE = 0.5
"""A passage is recalled only if its score is at least this share of the best one's."""
LEAST_QUESTION_TERMS = 2
QUESTION_DISCOUNT = 0.15
"""Taken off the relevance of a match for only the last question of a request, since few words are easier to match."""
FOLLOW_UP_DISCOUNT = 0.4
"""Taken off the relevance of a session's own turns if the request's terms are all in the turns just before it."""
FOLLOWED_TURNS, FOLLOWED_CHARS = 4, 4_000
NAME_CHARS = 120


class Offer(NamedTuple):
    """A line that could be recalled."""

    loan: Loan
    order: tuple[object, ...]
    """Its place among the lines of its source: by time for turns, and by position for documents."""
    score: float = 1
    relevance: float = FULL_RELEVANCE
    said: str = ""
    """Its words without their source, by which it is recognized if the context has them already."""


def queries(request: str) -> list[tuple[str, float]]:
    """Return the texts to search for, each with a discount: the request, and its last question if it says more."""
    if is_courtesy(request) or not key_terms(request):
        return []
    *earlier, last = [each for each in sentences(request[-PASSAGE_CHARS:]) if each.strip()] or [""]
    has_question = earlier and "question" in cues_in(last) and len(key_terms(last)) >= LEAST_QUESTION_TERMS
    return [(request, 0), (last, QUESTION_DISCOUNT)] if has_question else [(request, 0)]


def follow_up_discount(weights: Mapping[str, float], before: Sequence[str]) -> float:
    """Return how much less a request needs old turns because it carries on from the texts just `before` it."""
    recent = {term for text in before for term in search_terms(text[:FOLLOWED_CHARS])}
    return FOLLOW_UP_DISCOUNT * sum(weights[term] for term in recent & weights.keys()) / (sum(weights.values()) or 1)


def best_relevance(offers: Sequence[Offer]) -> float:
    return max((offer.relevance for offer in offers[:JUDGED_OFFERS]), default=0)


def select(pools: Iterable[Sequence[Offer]], present: str, most_tokens: int, count: Count) -> list[Loan]:
    """Return the lines to recall. Each pool is one source's offers, best first. `present` is text to not repeat."""
    relevant = [(pool, found) for pool in pools if (found := best_relevance(pool)) >= LEAST_RELEVANCE]
    loans: list[Loan] = []
    present = _squeezed(present)
    for left, (pool, found) in zip(range(len(relevant), 0, -1), relevant, strict=True):
        sureness = min(1, (found - LEAST_RELEVANCE) / (FULL_RELEVANCE - LEAST_RELEVANCE))
        room, chosen = min(most_tokens // left, int(LEAST_TOKENS + sureness * (MOST_TOKENS - LEAST_TOKENS))), []
        for offer in pool:
            said = _squeezed(offer.said or offer.loan.text)
            if offer.score < pool[0].score * LEAST_SCORE_SHARE or _squeezed(offer.loan.text) in present:
                continue
            is_repeat = offer.said and said in present
            if not is_repeat and (tokens := count(offer.loan.text) + 1) <= room:
                room, most_tokens = room - tokens, most_tokens - tokens
                chosen.append(offer)
        loans += [offer.loan for offer in sorted(chosen, key=lambda offer: offer.order)]
    return loans


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _name(text: str) -> str:
    return " ".join(text.split())[:NAME_CHARS]


def turn_offer(passage: Passage, session_pk: int, session_id: str | None, weights: dict[str, float]) -> Offer:
    """Return the line for a passage of a turn. `session_id` is None for the reader's own session."""
    text = best_passage(passage.text, weights)
    where = f"#{passage.seq}" if session_id is None else f"session {_name(session_id)} #{passage.seq}"
    day = f", {passage.said_at.date()}" if passage.said_at else ""
    line = (
        f"{where} {label(passage)}{day}: {quoted(mark_cuts(text, before=passage.number > 0, after=not passage.last))}"
    )
    time = passage.said_at.timestamp() if passage.said_at else 0
    return Offer(Loan(line, session_pk, passage.seq), (time, session_pk, passage.seq, passage.number), said=text)


def document_offer(passage: Candidate) -> Offer:
    heading = f" ({_name(passage.heading)})" if passage.heading else ""
    where = f"document {_name(f'{passage.base}/{passage.document_id}')}{heading}, {passage.updated_at.date()}"
    loan = Loan(f"{where}: {quoted(passage.text)}", document=passage.document_pk)
    return Offer(loan, (passage.document_pk, passage.number))


def edge_offer(graph: Graph, edge: Edge) -> Offer:
    first = edge.first
    line = f"session {_name(first.session_id)} #{first.fact.seq}, since {first.said_at.date()}: {describe(graph, edge)}"
    return Offer(Loan(line, first.session_pk, first.fact.seq), (edge.subject, first.said_at))
