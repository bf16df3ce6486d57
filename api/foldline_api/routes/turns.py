"""The routes that post, list and rewind turns."""

from datetime import datetime
from typing import Annotated, Any

import msgspec
from fastapi import Header, Query, Request, Response
from pydantic import BaseModel, Field

from foldline_api.operations.branches import take_back
from foldline_api.operations.post import post
from foldline_api.operations.sessions import rewind_to_before
from foldline_api.routes.sessions import SessionOut, session_out
from foldline_api.web.batches import Batch, read_batch
from foldline_api.web.routing import TEXT_PATTERN, AddressDep, FromSeq, RuntimeDep, ToSeq, session_router
from foldline_api.web.strictness import DESTROYS
from foldline_core.limits import ID_CHARS, SEQ
from foldline_core.messages.turns import Kind
from foldline_core.messages.view import Format
from foldline_core.store import sessions, turns

MAX_PAGE_TURNS = 1_000
PAGE_BYTES = 8 * 2**20

router = session_router("turns")


class ReceiptOut(BaseModel):
    """The turn numbers that the posted messages have."""

    first_seq: int
    last_seq: int


class TurnOut(BaseModel):
    """One stored message."""

    seq: int = Field(description="The turn's number, counted from 1.")
    format: Format
    kind: Kind = Field(
        description="A system message (`system`), a person speaking (`request`), the assistant (`reply`), or a tool's "
        "result (`output`)."
    )
    tokens: int
    posted_at: datetime
    message: dict[str, Any] = Field(description="The message as it was posted.")


class TurnsOut(BaseModel):
    turns: list[TurnOut]
    next: int | None = Field(description="Pass this as `from` to get the next page. It is null on the last page.")


@router.post(
    "/turns",
    summary="Post turns",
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
    idempotency_key: Annotated[
        str | None,
        Header(
            min_length=1,
            max_length=ID_CHARS,
            pattern=TEXT_PATTERN,
            description="A unique value for this request. Repeating it returns the first answer and stores nothing.",
        ),
    ] = None,
) -> Response:
    """Append messages to the session, one turn for each. The first POST creates the session.

    The batch is stored whole or not at all before the answer is sent, and the workers process it in the background. To
    make a POST safe to repeat, give `start` or an `Idempotency-Key` header.
    """
    batch = await read_batch(await request.body(), idempotency_key)
    receipt = await post(runtime, address, batch)
    return Response(msgspec.json.encode(receipt._asdict()), 202, media_type="application/json")


@router.get("/turns", response_model=TurnsOut, summary="List turns")
def get_turns(
    runtime: RuntimeDep,
    address: AddressDep,
    first: FromSeq = 1,
    last: ToSeq = SEQ,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_TURNS, description="The most turns to return.")] = MAX_PAGE_TURNS,
) -> Response:
    """Return the original messages in a range of turns. A page ends early once it exceeds 8 MB."""
    with runtime.engine.connect() as connection:
        session = sessions.get(connection, address)
        last = min(last, session.last_seq)
        page = turns.originals(connection, session.pk, first, min(last, first + limit - 1), max_bytes=PAGE_BYTES)
    next_from = page[-1].seq + 1 if page and page[-1].seq < last else None
    body = {"turns": [turn._asdict() for turn in page], "next": next_from}
    return Response(msgspec.json.encode(body), media_type="application/json")


@router.delete("/turns", summary="Rewind a session", dependencies=DESTROYS)
def rewind_turns(
    runtime: RuntimeDep,
    address: AddressDep,
    first: FromSeq,
    branch: Annotated[bool, Query(description="Keep what is removed as a branch, which can be restored.")] = False,
) -> SessionOut:
    """Delete the turn `from` and all later turns, with everything made from them and any pins added since.

    Without `branch` this is final. To remove the content of a single turn, erase that turn instead.
    """
    return session_out((take_back if branch else rewind_to_before)(runtime, address, first))
