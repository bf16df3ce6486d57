"""GET /context."""

from typing import Annotated, Any, Literal

import msgspec
from fastapi import Query, Response
from pydantic import BaseModel, Field

from foldline_api.operations.read import ContextRequest, Served, read_context
from foldline_api.web.routing import AddressDep, RuntimeDep, session_router
from foldline_core.context.plan import Fate
from foldline_core.limits import SEQ
from foldline_core.messages.view import Format
from foldline_core.policy import MAX_BUDGET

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


@router.get("/context", response_model=ContextOut)
async def get_context(
    runtime: RuntimeDep,
    address: AddressDep,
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
    served = await read_context(runtime, address, ContextRequest(budget, format, query.strip(), version, at))
    return Response(msgspec.json.encode(_body(served)), media_type="application/json")


def _body(served: Served) -> dict[str, Any]:
    """The fields of `ContextOut`. Pydantic is bypassed so that cached messages are not encoded again."""
    loaded, context, status = served.loaded, served.context, served.status
    return {
        "messages": loaded.messages_json if context is loaded.context else context.messages,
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
    }
