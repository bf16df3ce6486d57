"""The part of a context that `query` asks for."""

from sqlalchemy import Engine
from starlette.concurrency import run_in_threadpool

from foldline_api.operations.search import Found, find
from foldline_api.runtime.context_cache import LoadedFold
from foldline_api.runtime.resources import Runtime
from foldline_core.context.serve import Context
from foldline_core.language.tokens import FRAMING_TOKENS
from foldline_core.search.packing import MAX_PASSAGES_PER_TURN, pack, passages_wanted
from foldline_core.search.ranking import Filters
from foldline_core.store import prompts, turns
from foldline_core.store.database import without_transaction
from foldline_core.store.sessions import Session

PROMPT_STEP_TOKENS = 128
"""The prompt's size is rounded by this much, so that one with a date in it leaves the room, and the fold, alone."""
MOST_SHARES = 1.5
"""Recall also takes room that the fold has not grown into, but no more than this: its tokens are never cached."""


def fold_room(engine: Engine, session: Session, room: int, at: int | None) -> int:
    """What is left for the fold once recall has its share. A history that fits needs no recall."""
    with without_transaction(engine) as connection:
        prompt = prompts.current(connection, session, at)
        then = turns.outline(connection, session.pk, at, at) if at else []
    history = then[0].total_tokens if then else session.total_tokens
    if history + (0 if prompt.turns else prompt.tokens) <= room:
        return room
    free = room - round(prompt.tokens / PROMPT_STEP_TOKENS) * PROMPT_STEP_TOKENS
    return room - int(max(0, free) * session.policy.recall_share)


async def recall_into(runtime: Runtime, loaded: LoadedFold, query: str, room: int) -> Context:
    """The context with the turns that best answer `query`, in the room that the fold has left."""
    plain, session = loaded.context, loaded.session
    if not session.policy.recall_share or all(span.fate == "verbatim" for span in plain.coverage):
        return plain
    shown = {seq for first, last, fate in plain.coverage if fate == "verbatim" for seq in range(first, last + 1)}
    # A system message that is not being served has been replaced or crowded out, and must not come back as a rule.
    filters = Filters(roles=("user", "assistant", "tool"), last=loaded.last_seq, skip=shown)
    room = min(room, plain.tokens + int(room * session.policy.recall_share * MOST_SHARES))
    wanted = passages_wanted(room - plain.tokens)
    found = await find(runtime, [session], query, filters, wanted, per_turn=MAX_PASSAGES_PER_TURN)
    return await run_in_threadpool(_fitted, loaded, found, room)


def _fitted(loaded: LoadedFold, found: Found, room: int) -> Context:
    passages = [hit.passage for hit in found.hits]
    allowance = room - loaded.context.tokens - FRAMING_TOKENS
    # A format may need more than the one message to take it in.
    while text := pack(passages, found.weights, allowance, loaded.style.count):
        context = loaded.with_recalled(text)
        if context.tokens <= room:
            return context
        allowance -= context.tokens - room
    return loaded.context
