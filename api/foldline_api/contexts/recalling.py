"""The part of a context that `query` asks for."""

from sqlalchemy import Engine
from starlette.concurrency import run_in_threadpool

from foldline_api.contexts.standing import Standing
from foldline_api.runtime import Runtime
from foldline_api.search.finder import recall
from foldline_core.context.serve import Context
from foldline_core.store import prompts
from foldline_core.store.sessions import Session
from foldline_core.tokens import FRAMING_TOKENS

PROMPT_STEP_TOKENS = 128
"""The prompt's size is rounded by this much, so that one with a date in it leaves the room, and the fold, alone."""


def fold_room(engine: Engine, session: Session, room: int, at: int | None) -> int:
    """What is left for the fold once recall has its share. A history that fits needs no recall."""
    with engine.connect() as connection:
        prompt = prompts.current(connection, session, at)
    if session.total_tokens + (0 if prompt.turns else prompt.tokens) <= room:
        return room
    free = room - round(prompt.tokens / PROMPT_STEP_TOKENS) * PROMPT_STEP_TOKENS
    return room - int(max(0, free) * session.policy.recall_share)


async def recall_into(runtime: Runtime, standing: Standing, query: str, room: int) -> Context:
    """The context with the turns that best answer `query`, in all the room that the fold has left."""
    plain, session = standing.context, standing.session
    allowance = room - plain.tokens - FRAMING_TOKENS
    if not session.policy.recall_share or all(span.fate == "verbatim" for span in plain.coverage):
        return plain
    skipped = {seq for first, last, fate in plain.coverage if fate == "verbatim" for seq in range(first, last + 1)}
    skipped.update(range(standing.last_seq + 1, session.last_seq + 1))
    async with runtime.loop_engine.connect() as connection:
        while allowance > 0:
            text = await recall(connection, runtime.indexes, session, query, allowance, standing.style.count, skipped)
            context = await run_in_threadpool(standing.with_recalled, text)
            if context.tokens <= room:
                return context
            allowance -= context.tokens - room
    return plain
