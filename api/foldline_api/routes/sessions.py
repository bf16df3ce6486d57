"""Sessions and their policy."""

from datetime import datetime
from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field

from foldline_api.operations import sessions
from foldline_api.routes.context import Epoch, Lag
from foldline_api.web.routing import (
    ID_PATTERN,
    TEXT_PATTERN,
    AddressDep,
    RuntimeDep,
    TenantDep,
    session_router,
    v1_router,
)
from foldline_core.limits import ID_CHARS, SEQ
from foldline_core.messages.view import Format
from foldline_core.policy import Policy
from foldline_core.store import status
from foldline_core.store.status import SessionStatus

LONGEST_WAIT_SECONDS = 300
PAGE_SESSIONS = 1_000

router = session_router("sessions")
listing = v1_router("sessions")


class SessionOut(BaseModel):
    id: str
    format: Format | None = Field(description="That of the first POST.")
    last_seq: int
    epoch: Epoch
    tokens: int = Field(description="Of all turns as posted.")
    version: int = Field(description="The latest active version; 0 for none.")
    through_seq: int = Field(description="The fold line: the last turn that this version covers.")
    indexed_through: int
    held: int | None = Field(description="The version that waits for review.")
    pending: bool = Field(description="Work is due or running. Work that is deferred or held does not count.")
    lag: Lag
    last_error: str | None
    policy: Policy
    created_at: datetime
    active_at: datetime


class SessionsOut(BaseModel):
    sessions: list[SessionOut]
    next: str | None = Field(description="The `after` of the next page, if there is one.")


class ForkIn(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: str = Field(max_length=ID_CHARS, pattern=ID_PATTERN, description="The new session's id.")
    through: int | None = Field(None, ge=0, le=SEQ, description="The last turn to copy. Default: the newest.")


def session_out(state: SessionStatus) -> SessionOut:
    session = state.session
    return SessionOut.model_validate(
        {
            **session._asdict(),
            "tokens": session.total_tokens,
            "epoch": session.public_epoch,
            "held": session.held or None,
            "pending": state.pending,
            "lag": Lag(turns=state.lag_turns, seconds=state.lag_seconds),
            "policy": session.policy,
        }
    )


@router.get("")
async def get_session(
    runtime: RuntimeDep,
    address: AddressDep,
    wait: Annotated[float, Query(ge=0, le=LONGEST_WAIT_SECONDS, description="Seconds to wait for owed work.")] = 0,
) -> SessionOut:
    return session_out(await sessions.wait_until_idle(runtime, address, wait))


@router.put("")
def put_session(runtime: RuntimeDep, address: AddressDep, changes: Policy | None = None) -> SessionOut:
    """Create the session, or change its policy. Only the fields sent change."""
    return session_out(sessions.change_policy(runtime, address, changes or Policy()))


@router.delete("", status_code=204)
def delete_session(runtime: RuntimeDep, address: AddressDep) -> None:
    """Remove the turns and everything derived from them."""
    sessions.delete(runtime, address)


@router.post("/compact", status_code=202)
def compact(runtime: RuntimeDep, address: AddressDep) -> SessionOut:
    """Have the workers process all that they can, whatever the triggers and costs say. The next read folds afresh."""
    return session_out(sessions.compact(runtime, address))


@router.post("/fork", status_code=201)
def fork_session(runtime: RuntimeDep, address: AddressDep, fork: ForkIn) -> SessionOut:
    """Copy the session up to a turn, with its policy, its pins and the memory made from those turns."""
    return session_out(sessions.fork(runtime, address, fork.id, fork.through))


@listing.get("/sessions")
def list_sessions(
    runtime: RuntimeDep,
    tenant: TenantDep,
    after: Annotated[str, Query(max_length=ID_CHARS, pattern=TEXT_PATTERN)] = "",
    limit: Annotated[int, Query(ge=1, le=PAGE_SESSIONS)] = 100,
    user: Annotated[str | None, Query(max_length=ID_CHARS, pattern=TEXT_PATTERN)] = None,
) -> SessionsOut:
    """In the order of their ids."""
    with runtime.engine.connect() as connection:
        page = status.page(connection, tenant, after=after, limit=limit + 1, user=user)
    following = page[limit - 1].session.id if len(page) > limit else None
    return SessionsOut(sessions=[session_out(state) for state in page[:limit]], next=following)
