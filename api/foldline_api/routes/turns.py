"""Posting, reading and taking back turns."""

from datetime import datetime
from typing import Annotated, Any

import msgspec
from fastapi import Header, Query, Request, Response
from pydantic import BaseModel, Field

from foldline_api.operations.post import post
from foldline_api.operations.sessions import rewind_to_before
from foldline_api.routes.sessions import SessionOut, session_out
from foldline_api.web.batches import Batch, read_batch
from foldline_api.web.routing import TEXT_PATTERN, AddressDep, FromSeq, RuntimeDep, ToSeq, session_router
from foldline_core.limits import ID_CHARS, SEQ
from foldline_core.messages.turns import Kind
from foldline_core.messages.view import Format
from foldline_core.store import sessions, turns

PAGE_TURNS = 1_000
PAGE_BYTES = 8 * 2**20

router = session_router("turns")


class ReceiptOut(BaseModel):
    first_seq: int
    last_seq: int


class TurnOut(BaseModel):
    seq: int
    format: Format
    kind: Kind
    tokens: int
    posted_at: datetime
    message: dict[str, Any] = Field(description="As it was posted.")


class TurnsOut(BaseModel):
    turns: list[TurnOut]
    next: int | None = Field(description="The `from` of the next page, if there is one.")


@router.post(
    "/turns",
    status_code=202,
    response_model=ReceiptOut,
    openapi_extra={
        "requestBody": {"required": True, "content": {"application/json": {"schema": Batch.model_json_schema()}}}
    },
)
async def post_turns(
    request: Request,
    runtime: RuntimeDep,
    address: AddressDep,
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=ID_CHARS, pattern=TEXT_PATTERN)] = None,
) -> Response:
    """Store messages, all or none, and wake the workers. The first POST creates the session."""
    receipt = await post(runtime, address, await read_batch(await request.body(), idempotency_key))
    return Response(msgspec.json.encode(receipt._asdict()), 202, media_type="application/json")


@router.get("/turns", response_model=TurnsOut)
def get_turns(
    runtime: RuntimeDep,
    address: AddressDep,
    first: FromSeq = 1,
    last: ToSeq = SEQ,
    limit: Annotated[int, Query(ge=1, le=PAGE_TURNS)] = PAGE_TURNS,
) -> Response:
    """The originals. A page also ends once it passes 8 MB."""
    with runtime.engine.connect() as connection:
        session = sessions.get(connection, address)
        last = min(last, session.last_seq)
        page = turns.originals(connection, session.pk, first, min(last, first + limit - 1), max_bytes=PAGE_BYTES)
    following = page[-1].seq + 1 if page and page[-1].seq < last else None
    body = {"turns": [turn._asdict() for turn in page], "next": following}
    return Response(msgspec.json.encode(body), media_type="application/json")


@router.delete("/turns")
def rewind_turns(runtime: RuntimeDep, address: AddressDep, first: FromSeq) -> SessionOut:
    """Rewind: the turns from `from` on, and all that was derived from them, are gone."""
    return session_out(rewind_to_before(runtime, address, first))
