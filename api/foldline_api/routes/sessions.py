"""Sessions and their policy."""

import asyncio
import json
import time
from datetime import datetime
from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection

from foldline_api.routes.context import Epoch, Lag
from foldline_api.routing import ID_PATTERN, TEXT_PATTERN, Addressed, Running, Tenant, session_router, v1_router
from foldline_core.errors import InvalidError
from foldline_core.limits import ID_CHARS, SEQ
from foldline_core.messages import Format
from foldline_core.policy import Policy
from foldline_core.profiles import find_profile
from foldline_core.store import jobs, progress, rewind, sessions
from foldline_core.store.progress import Progress
from foldline_core.store.sessions import Address

LONGEST_WAIT_SECONDS = 300
POLL_SECONDS = (0.01, 0.25)
POLL_GROWTH = 1.3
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


def _shown(state: Progress) -> SessionOut:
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


def show_session(connection: Connection, address: Address) -> SessionOut:
    return _shown(progress.get(connection, address))


@router.get("")
async def get_session(
    runtime: Running,
    address: Addressed,
    wait: Annotated[float, Query(ge=0, le=LONGEST_WAIT_SECONDS, description="Seconds to wait for owed work.")] = 0,
) -> SessionOut:
    deadline, pause = time.monotonic() + wait, POLL_SECONDS[0]
    while (state := await runtime.quickly(progress.get, address)).pending and (left := deadline - time.monotonic()) > 0:
        await asyncio.sleep(min(pause, left))
        pause = min(pause * POLL_GROWTH, POLL_SECONDS[1])
    return _shown(state)


@router.put("")
def put_session(runtime: Running, address: Addressed, changes: Policy | None = None) -> SessionOut:
    """Create the session, or change its policy. Only the fields sent change."""
    sent = changes.model_dump(exclude_unset=True) if changes else {}
    wakes = []
    with runtime.engine.begin() as connection:
        session = sessions.lock(connection, address, create=True)
        chosen = json.loads(session.policy_json)
        if "prices" in sent:
            sent["prices"] = chosen.get("prices", {}) | sent["prices"]
        policy = Policy.model_validate(chosen | sent)
        find_profile(policy.profile, runtime.settings.profiles_dir)
        if policy.reserve >= policy.budget:
            raise InvalidError(
                "invalid_request", f"reserve: {policy.reserve} leaves nothing of a budget of {policy.budget}."
            )
        change = sessions.change if policy == session.policy else sessions.end_folds
        change(connection, session.pk, policy_json=json.dumps(chosen | sent), user_id=policy.user)
        if policy != session.policy and session.last_seq:
            wakes = jobs.owe(connection, session.pk, "index")
        shown = show_session(connection, address)
    runtime.waker.wake(wakes)
    return shown


@router.delete("", status_code=204)
def delete_session(runtime: Running, address: Addressed) -> None:
    """Remove the turns and everything derived from them."""
    with runtime.engine.begin() as connection:
        sessions.remove(connection, address)


@router.post("/compact", status_code=202)
def compact(runtime: Running, address: Addressed) -> SessionOut:
    """Have the workers process all that they can, whatever the triggers and costs say. The next read folds afresh."""
    with runtime.engine.begin() as connection:
        session = sessions.lock(connection, address)
        sessions.end_folds(connection, session.pk, compact_through=session.last_seq)
        wakes = jobs.owe(connection, session.pk, "index")
        shown = show_session(connection, address)
    runtime.waker.wake(wakes)
    return shown


@router.post("/fork", status_code=201)
def fork_session(runtime: Running, address: Addressed, fork: ForkIn) -> SessionOut:
    """Copy the session up to a turn, with its policy, its pins and the memory made from those turns."""
    target = Address(address.tenant, fork.id)
    with runtime.engine.begin() as connection:
        source = sessions.lock(connection, address)
        through = source.last_seq if fork.through is None else fork.through
        if through > source.last_seq:
            raise InvalidError("beyond_last_turn", f"through: the session has only {source.last_seq} turns.")
        wakes = rewind.fork(connection, source, target, through)
        shown = show_session(connection, target)
    runtime.waker.wake(wakes)
    return shown


@listing.get("/sessions")
def list_sessions(
    runtime: Running,
    tenant: Tenant,
    after: Annotated[str, Query(max_length=ID_CHARS, pattern=TEXT_PATTERN)] = "",
    limit: Annotated[int, Query(ge=1, le=PAGE_SESSIONS)] = 100,
    user: Annotated[str | None, Query(max_length=ID_CHARS, pattern=TEXT_PATTERN)] = None,
) -> SessionsOut:
    """In the order of their ids."""
    with runtime.engine.connect() as connection:
        page = progress.page(connection, tenant, after=after, limit=limit + 1, user=user)
    following = page[limit - 1].session.id if len(page) > limit else None
    return SessionsOut(sessions=[_shown(state) for state in page[:limit]], next=following)
