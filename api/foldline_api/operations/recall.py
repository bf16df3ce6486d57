"""Recall: adding the older turns that match a read's `query` to its context."""

from collections.abc import Sequence

from sqlalchemy import Engine
from starlette.concurrency import run_in_threadpool

from foldline_api.operations.search import Found, find
from foldline_api.operations.sources import RECALLED_ROLES, from_knowledge
from foldline_api.runtime.context_cache import LoadedFold
from foldline_api.runtime.resources import Runtime
from foldline_core.context.inserts import RECALL_HEADING
from foldline_core.context.serve import Context
from foldline_core.language.tokens import FRAMING_TOKENS
from foldline_core.longterm.recalling import FULL_RELEVANCE, Offer, select
from foldline_core.search.packing import MAX_PASSAGES_PER_TURN, pack, passages_wanted
from foldline_core.search.ranking import Filters
from foldline_core.store import prompts, turns
from foldline_core.store.database import without_transaction
from foldline_core.store.sessions import Session

# The system prompt's size is rounded to a multiple of this. Each room has its own folds, so without rounding, a prompt
# whose size varies a little (with the date, say) would keep switching folds. Set by hand.
PROMPT_STEP_TOKENS = 128
# Recall may also use room that the fold has not filled yet, up to this multiple of `recall_share`. Set by hand: a
# higher value recalls more, but recalled tokens never come from the prompt cache, so each read costs more.
MAX_SHARE_MULTIPLE = 1.5


def room_for_fold(engine: Engine, session: Session, room: int, at: int | None) -> int:
    """Return the room less recall's share. If the whole history fits, there is nothing to recall and no share."""
    with without_transaction(engine) as connection:
        prompt = prompts.current(connection, session, at)
        turn_at = turns.outline(connection, session.pk, at, at) if at else []
    history_tokens = turn_at[0].total_tokens if turn_at else session.total_tokens
    # A prompt that was posted as turns is already counted.
    if not prompt.turns:
        history_tokens += prompt.tokens
    extra = session.policy.room_for_prompt(prompt.tokens)
    if history_tokens <= room + extra:
        return room
    free = room - round((prompt.tokens - extra) / PROMPT_STEP_TOKENS) * PROMPT_STEP_TOKENS
    return room - int(max(0, free) * session.policy.recall_share)


async def recall_into(runtime: Runtime, loaded: LoadedFold, query: str, room: int) -> Context:
    """Return the context with the passages that best match `query`, in the room that the fold has left."""
    plain, session = loaded.context, loaded.session
    has_own = any(span.fate != "verbatim" for span in plain.coverage)
    if not (session.policy.recall_share and (has_own or session.policy.knowledge)):
        return plain
    skipped = {seq for first, last, fate in plain.coverage if fate == "verbatim" for seq in range(first, last + 1)}
    skipped.update(loaded.stored.fold.corrected)
    filters = Filters(roles=RECALLED_ROLES, last=loaded.last_seq, skip=skipped)
    most = int(room * session.policy.recall_share * MAX_SHARE_MULTIPLE)
    room = min(room + loaded.limit - loaded.room, plain.tokens + most)
    wanted = passages_wanted(room - plain.tokens)
    found = await find(runtime, [session] * has_own, query, filters, wanted, per_turn=MAX_PASSAGES_PER_TURN)
    documents = (await from_knowledge(runtime, session, query)).offers
    return await run_in_threadpool(_pack_into_context, loaded, found, documents, room)


def _pack_into_context(loaded: LoadedFold, found: Found, documents: Sequence[Offer], room: int) -> Context:
    passages, count = [hit.passage for hit in found.hits], loaded.style.count

    def packed(allowance: int) -> str:
        # The caller has asked for this query, so its best passages are taken however relevant they seem.
        offers = [offer._replace(relevance=FULL_RELEVANCE) for offer in documents]
        loans = select([offers], "", allowance // (1 + bool(passages)) - count(RECALL_HEADING), count)
        cited = "\n".join([RECALL_HEADING, *(loan.text for loan in loans)]) if loans else ""
        return "\n".join(filter(None, [cited, pack(passages, found.weights, allowance - count(cited), count)]))

    allowance = room - loaded.context.tokens - FRAMING_TOKENS
    # Some formats need extra messages around the recalled text. If those overflow the room, pack less and retry.
    while text := packed(allowance):
        context = loaded.with_recalled(text)
        if context.tokens <= room:
            return context
        allowance -= context.tokens - room
    return loaded.context
