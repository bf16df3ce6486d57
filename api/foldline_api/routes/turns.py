"""Posting, reading and taking back turns."""

import hashlib
from datetime import datetime
from typing import Annotated, Any

import msgspec
from fastapi import Header, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from sqlalchemy import Engine
from starlette.concurrency import run_in_threadpool

from foldline_api.bodies import parse
from foldline_api.problems import describe
from foldline_api.routes.sessions import SessionOut, show_session
from foldline_api.routing import TEXT_PATTERN, Addressed, FromSeq, Running, ToSeq, session_router
from foldline_core import formats, intake
from foldline_core.errors import InvalidError, TooLargeError
from foldline_core.limits import ID_CHARS, MESSAGES_PER_POST, SEQ
from foldline_core.messages import Format
from foldline_core.store import append, rewind, sessions, turns
from foldline_core.store.append import Receipt
from foldline_core.store.jobs import Wake
from foldline_core.store.sessions import Address
from foldline_core.turns import Kind

PAGE_TURNS = 1_000
PAGE_BYTES = 8 * 2**20

router = session_router("turns")


class Batch(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    messages: list[Any] = Field(
        json_schema_extra={"maxItems": MESSAGES_PER_POST, "items": {"type": "object"}},
        examples=[[{"role": "user", "content": "Book me the evening flight to Lisbon."}]],
    )
    format: Format = "openai"
    start: int | None = Field(None, ge=1, le=SEQ, description="The number that the first message must get.")
    system: str | list[Any] | None = Field(None, description="Replaces the system prompt. It is no turn.")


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
    runtime: Running,
    address: Addressed,
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=ID_CHARS, pattern=TEXT_PATTERN)] = None,
) -> Response:
    """Store messages, all or none, and wake the workers. The first POST creates the session."""
    receipt, wakes = await run_in_threadpool(_store, runtime.engine, address, await request.body(), idempotency_key)
    runtime.waker.wake(wakes)
    return Response(msgspec.json.encode(receipt._asdict()), 202, media_type="application/json")


def _read_batch(body: bytes) -> Batch:
    try:
        batch = Batch.model_validate(parse(body))
    except ValidationError as error:
        raise InvalidError("invalid_request", describe(error.errors(include_input=False))) from None
    if len(batch.messages) > MESSAGES_PER_POST:
        detail = f"messages: there are {len(batch.messages):,}; post at most {MESSAGES_PER_POST:,} at once."
        raise TooLargeError("too_many_messages", detail)
    if not batch.messages and batch.system is None:
        raise InvalidError("invalid_request", "messages: give at least one, or a `system` prompt.")
    return batch


def _store(engine: Engine, address: Address, body: bytes, key: str | None) -> tuple[Receipt, list[Wake]]:
    batch = _read_batch(body)
    posted = intake.accept(batch.messages, batch.format)
    system = None if batch.system is None else formats.read_system(batch.system, batch.format)
    fingerprint = hashlib.sha256(msgspec.json.encode(dict(batch), order="sorted")).hexdigest() if key else ""
    with engine.begin() as connection:
        session = sessions.lock(connection, address, create=True)
        if key and (earlier := append.recall_receipt(connection, session, key, fingerprint)):
            return earlier, []
        aligned = append.align(connection, session, posted, batch.format, batch.start, system)
        numbered = enumerate(aligned.new, session.last_seq + 1)
        measures = [intake.measure(new.message, seq, session.policy.tokenizer) for seq, new in numbered]
        if key:
            append.keep_receipt(connection, session, key, fingerprint, aligned.receipt)
        return aligned.receipt, append.append(connection, session, aligned, measures, batch.format)


@router.get("/turns", response_model=TurnsOut)
def get_turns(
    runtime: Running,
    address: Addressed,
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
def rewind_turns(runtime: Running, address: Addressed, first: FromSeq) -> SessionOut:
    """Rewind: the turns from `from` on, and all that was derived from them, are gone."""
    with runtime.engine.begin() as connection:
        wakes = rewind.rewind(connection, sessions.lock_out_workers(connection, address), first)
        shown = show_session(connection, address)
    runtime.waker.wake(wakes)
    return shown
