"""The route that serves a context, which an agent calls before each request to its model."""

from typing import Annotated, Any, Literal

import msgspec
from fastapi import Query, Response
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from foldline_api.operations.read import ContextRequest, Served, read_context
from foldline_api.web.routing import MAX_QUERY_CHARS, AddressDep, RuntimeDep, session_router
from foldline_core.context.plan import Fate
from foldline_core.limits import MAX_BUDGET, SEQ
from foldline_core.messages.view import Format

router = session_router("context")


Epoch = Annotated[
    str,
    Field(description="An opaque value that changes when the session is rewound, rolled back, rebuilt or recreated."),
]


class Covered(BaseModel):
    """A range of turns, and how the context represents them."""

    first: int = Field(alias="from", description="The first turn of the range.")
    to: int = Field(description="The last turn of the range.")
    fate: Fate = Field(
        alias="as",
        description="The turns are there as posted (`verbatim`), shortened in place (`digested`), covered by the "
        "memory (`summarized`), or left out (`omitted`).",
    )


class Lag(BaseModel):
    """How far the workers are behind the newest turn."""

    turns: int = Field(
        description="The turns not yet summarized if that work is due or is stopped by a review, and otherwise those "
        "not yet indexed."
    )
    seconds: float = Field(description="How long the oldest pending work has waited, or the review has stopped it.")


class ContextOut(BaseModel):
    """The messages to send to your model, and how they were made from the history."""

    messages: list[dict[str, Any]] = Field(description="The messages, ready to send to the provider.")
    system: str | list[dict[str, Any]] | None = Field(
        None,
        description="The system prompt, if there is one and the format is `anthropic` or `gemini`. Other formats have "
        "it in `messages`.",
    )
    format: Format = Field(description="The format of the messages.")
    tokens: int = Field(description="The size of this context.")
    full_tokens: int = Field(description="The size that the whole history would have.")
    budget: int = Field(description="The budget that applied to this read.")
    version: int = Field(description="The version of the memory in this context, or 0 for none.")
    fold: int = Field(
        description="The number of the fold. While it stays the same, each context extends the one before, so the "
        "provider's prompt cache keeps working."
    )
    last_seq: int = Field(description="The number of the newest turn in this context.")
    epoch: Epoch
    coverage: list[Covered] = Field(description="What became of each turn. Every turn is in exactly one range.")
    lag: Lag
    pending_calls: list[str] = Field(
        description="The ids of tool calls that have no result yet. Send the context to a model only when this is "
        "empty."
    )
    what_if: bool = Field(
        False, description="True for a preview that comes from no stored fold, so that no agent has been served it."
    )
    sources: list[tuple[int, int] | None] | None = Field(
        None,
        description="If you asked for them, the first and the last turn that each message comes from. It is null for a "
        "message that Foldline made, such as the memory.",
    )


@router.get("/context", response_model=ContextOut, summary="Get a context")
async def get_context(
    runtime: RuntimeDep,
    address: AddressDep,
    budget: Annotated[
        int | None,
        Query(ge=1, le=MAX_BUDGET, description="The most tokens to return. By default, the policy's budget."),
    ] = None,
    format: Annotated[
        Format | None, Query(description="The message format to return. By default, that of the session's first POST.")
    ] = None,
    query: Annotated[
        str,
        Query(max_length=MAX_QUERY_CHARS, description="Spend part of the budget on older turns that match this text."),
    ] = "",
    version: Annotated[
        Annotated[int, Field(ge=0, le=SEQ)] | Literal["latest"] | None,
        Query(description="Preview the context that this version of the memory would give. 0 means no memory."),
    ] = None,
    at: Annotated[
        int | None,
        Query(
            ge=1,
            le=SEQ,
            description="Preview the context that was served at this turn, with the budget of that time, or else the "
            "one that would have been.",
        ),
    ] = None,
    preview: Annotated[bool, Query(description="Preview the context that a read would get now.")] = False,
    sources: Annotated[bool, Query(description="Also say which turns each message comes from.")] = False,
) -> Response:
    """Return the session's history as messages that fit a token budget.

    A history that fits is returned whole. Otherwise the context holds the system prompt, a memory of the older turns,
    and the recent turns. The request never waits for a model or a worker. A preview stores no fold and does not count
    in the stats. A budget that is too small gets a 422 `budget_too_small` with `min_budget`.
    """
    request = ContextRequest(budget=budget, format=format, query=query.strip(), version=version, at=at, preview=preview)
    served = await read_context(runtime, address, request)
    body = _body(served)
    if sources:
        body["sources"] = await run_in_threadpool(served.loaded.sources, served.context)
    return Response(msgspec.json.encode(body), media_type="application/json")


def _body(served: Served) -> dict[str, Any]:
    """Return the fields of `ContextOut`. This bypasses pydantic, so that cached messages are not encoded again."""
    loaded, context, status = served.loaded, served.context, served.status
    return {
        "messages": loaded.encoded.messages if context is loaded.context else context.messages,
        **({} if context.system is None else {"system": context.system}),
        "format": loaded.style.format,
        "tokens": context.tokens,
        "full_tokens": loaded.full_tokens,
        "budget": served.budget,
        "version": loaded.stored.fold.version,
        "fold": loaded.stored.number,
        "last_seq": loaded.last_seq,
        "epoch": loaded.session.public_epoch,
        "coverage": [{"from": first, "to": last, "as": fate} for first, last, fate in context.coverage],
        "lag": {"turns": status.lag_turns, "seconds": status.lag_seconds},
        "pending_calls": [call.id for call in context.pending],
        **({"what_if": True} if served.is_what_if else {}),
    }
