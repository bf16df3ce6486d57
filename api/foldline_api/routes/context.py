"""GET /context."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec
from fastapi import Query, Response
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from foldline_api.contexts.reading import Look, read
from foldline_api.contexts.recalling import fold_room, recall_into
from foldline_api.contexts.standing import Standing
from foldline_api.routing import Addressed, Running, session_router
from foldline_api.runtime import Runtime
from foldline_core.context.folding import NoRoomError
from foldline_core.context.plan import Fate
from foldline_core.context.serve import Context, Style
from foldline_core.errors import ConflictError, InvalidError
from foldline_core.limits import SEQ
from foldline_core.messages import Format
from foldline_core.policy import MAX_BUDGET, Policy
from foldline_core.savings import Read
from foldline_core.store import progress, turns, versions
from foldline_core.store.progress import Progress
from foldline_core.store.sessions import OvertakenError, Session
from foldline_core.tokens import counter

ATTEMPTS = 20
ON_LOOP_TOKENS = 32_000
"""A bigger context is put together in a thread, so that it holds up no other request."""
QUERY_CHARS = 8_000

router = session_router("context")


Epoch = Annotated[str, Field(description="An opaque mark. While it stays, no stored turn was taken back.")]


class Covered(BaseModel):
    first: int = Field(alias="from")
    to: int
    fate: Fate = Field(alias="as")


class Lag(BaseModel):
    turns: int = Field(description="Turns that the workers still have to get to.")
    seconds: float = Field(description="The age of the oldest work that is owed.")


class ContextOut(BaseModel):
    messages: list[dict[str, Any]] = Field(description="Ready for the provider.")
    system: str | list[dict[str, Any]] | None = Field(None, description="Only for `anthropic`, if there is a prompt.")
    format: Format
    tokens: int
    full_tokens: int = Field(description="What the whole history would take.")
    budget: int
    version: int = Field(description="The summary in this context; 0 for none.")
    fold: int = Field(description="While this number stays, each context starts with the one before.")
    last_seq: int
    epoch: Epoch
    coverage: list[Covered]
    lag: Lag
    pending_calls: list[str] = Field(description="The ids of calls that need their results before this can be sent.")


@dataclass(frozen=True)
class _Ask:
    budget: int | None
    format: Format | None
    query: str
    version: int | Literal["latest"] | None
    at: int | None


@router.get("/context", response_model=ContextOut)
async def get_context(
    runtime: Running,
    address: Addressed,
    budget: Annotated[int | None, Query(ge=1, le=MAX_BUDGET, description="Default: the policy's.")] = None,
    format: Annotated[Format | None, Query(description="Default: that of the first POST.")] = None,
    query: Annotated[str, Query(max_length=QUERY_CHARS, description="Spend a share of the budget on recall.")] = "",
    version: Annotated[
        Annotated[int, Field(ge=0, le=SEQ)] | Literal["latest"] | None,
        Query(description="Look at a fresh fold with this version. Stores nothing."),
    ] = None,
    at: Annotated[int | None, Query(ge=1, le=SEQ, description="Look at what was served at this turn.")] = None,
) -> Response:
    """The history within a budget, at once: no model, worker or broker is waited for."""
    ask = _Ask(budget, format, query.strip(), version, at)
    for _ in range(ATTEMPTS):
        state = await runtime.quickly(progress.get, address)
        try:
            return await _answer(runtime, state, ask)
        except OvertakenError:
            continue
        except NoRoomError as error:
            raise _too_small(error.least, ask.budget, state.session.policy) from None
    raise ConflictError("session_changing", "The session kept changing while its context was read. Try again.")


async def _answer(runtime: Runtime, state: Progress, ask: _Ask) -> Response:
    session, policy = state.session, state.session.policy
    format = ask.format or session.format or "openai"
    style = Style(format, counter(policy.tokenizer), policy.cache_control and format == "anthropic")
    room = policy.room(ask.budget)
    look = await _look(runtime, session, ask)
    standing = None
    if ask.query and (narrow := await run_in_threadpool(fold_room, runtime.engine, session, room, ask.at)) < room:
        try:
            standing = await _standing(runtime, session, narrow, style, look)
        except NoRoomError:
            standing = None
    standing = standing or await _standing(runtime, session, room, style, look)
    context = await recall_into(runtime, standing, ask.query, room) if ask.query else standing.context
    if look is None:
        _count(runtime, standing, context)
    return _respond(standing, context, state, ask.budget or policy.budget)


async def _look(runtime: Runtime, session: Session, ask: _Ask) -> Look | None:
    if ask.version is None and ask.at is None:
        return None
    if ask.at and ask.at > session.last_seq:
        raise InvalidError("beyond_last_turn", f"at: the session has only {session.last_seq} turns.")
    version = session.version if ask.version == "latest" else ask.version
    if version:
        through = (await runtime.quickly(versions.get, session.pk, version)).through_seq
        if ask.at and through >= ask.at:
            raise InvalidError("version_too_new", f"version: it covers turns up to {through}. Give a later `at`.")
    return Look(version, ask.at)


async def _standing(runtime: Runtime, session: Session, room: int, style: Style, look: Look | None) -> Standing:
    known = None if look else runtime.standings.get(session, room, style)
    if known and known.last_seq == session.last_seq:
        return known
    if known and known.context.tokens + session.total_tokens - known.session.total_tokens <= min(room, ON_LOOP_TOKENS):
        new = await runtime.quickly(turns.load_since, session, known.last_seq)
        if (grown := known.grown(session, new)).fits():
            runtime.standings.put(grown)
            return grown

    def read_and_keep() -> Standing:
        standing = read(runtime.engine, session, room, style, look)
        if look is None:
            runtime.standings.put(standing)
        return standing

    return await run_in_threadpool(read_and_keep)


def _count(runtime: Runtime, standing: Standing, context: Context) -> None:
    session, prompt = standing.session, standing.prompt
    full = standing.full_tokens
    served = Read(standing.stored.number, session.prompt, prompt.tokens, standing.context.tokens, context.tokens, full)
    runtime.reads.add(session.pk, served)


def _respond(standing: Standing, context: Context, state: Progress, budget: int) -> Response:
    body = {
        "messages": standing.messages_json if context is standing.context else context.messages,
        **({} if context.system is None else {"system": context.system}),
        "format": standing.style.format,
        "tokens": context.tokens,
        "full_tokens": standing.full_tokens,
        "budget": budget,
        "version": standing.stored.fold.version,
        "fold": standing.stored.number,
        "last_seq": standing.last_seq,
        "epoch": standing.session.public_epoch,
        "coverage": [{"from": first, "to": last, "as": fate} for first, last, fate in context.coverage],
        "lag": {"turns": state.lag_turns, "seconds": state.lag_seconds},
        "pending_calls": [call.id for call in context.pending],
    }
    return Response(msgspec.json.encode(body), media_type="application/json")


def _too_small(least_room: int, budget: int | None, policy: Policy) -> InvalidError:
    least = max(1, math.ceil(least_room * (1 + policy.margin)) + policy.reserve)
    least += policy.room(least) < least_room
    detail = (
        f"budget: {budget or policy.budget} tokens cannot hold the system prompt, the pins, the reserve and the newest"
        f" exchange. Give at least {least}."
    )
    return InvalidError("budget_too_small", detail, min_budget=least)
