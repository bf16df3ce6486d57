"""The routes that create, show, change, fork, list and delete sessions."""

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
from foldline_api.web.strictness import DESTROYS
from foldline_core.limits import ID_CHARS, SEQ
from foldline_core.messages.view import Format
from foldline_core.policy import Policy
from foldline_core.store import status
from foldline_core.store.status import Order, Search, SessionStatus

MAX_WAIT_SECONDS = 300
MAX_PAGE_SESSIONS = 1_000

router = session_router("sessions")
tenant_router = v1_router("sessions")


class SessionOut(BaseModel):
    """A session's policy, and how far the workers have processed its turns."""

    id: str
    format: Format | None = Field(description="The format of the first POST, which is the default format of contexts.")
    last_seq: int = Field(description="The number of the newest turn.")
    epoch: Epoch
    tokens: int = Field(description="The size of all the turns, as posted.")
    version: int = Field(description="The latest active version of the memory, or 0 for none.")
    through_seq: int = Field(description="The last turn that has been summarized.")
    indexed_through: int = Field(description="The last turn in the search index.")
    held: int | None = Field(description="The version that is waiting for your review, if any.")
    rejected: int | None = Field(
        description="The version whose rejection has stopped summarizing, if any. Work resumes when you reopen it, "
        "rebuild the memory or turn `review` off, or when new turns come."
    )
    pending: bool = Field(
        description="Whether work is due or running. Work that is postponed, or waiting for a review, does not count."
    )
    lag: Lag
    last_error: str | None = Field(
        description="The latest failure of a job or a model. It is cleared once that works again."
    )
    policy: Policy
    created_at: datetime
    active_at: datetime


class SessionsOut(BaseModel):
    sessions: list[SessionOut]
    total: int = Field(description="How many sessions match `user` and `q`, on all pages.")
    next: str | None = Field(
        description="Pass this as `after` to get the next page. It is null on the last page, and with another `sort` "
        "than `id`."
    )


class ForkIn(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"id": "trip-copy"}]})

    id: str = Field(max_length=ID_CHARS, pattern=ID_PATTERN, description="The new session's id.")
    through: int | None = Field(None, ge=0, le=SEQ, description="The last turn to copy. By default, the newest.")


def session_out(state: SessionStatus) -> SessionOut:
    session = state.session
    return SessionOut.model_validate(
        {
            **session._asdict(),
            "tokens": session.total_tokens,
            "epoch": session.public_epoch,
            "held": session.held or None,
            "rejected": session.rejected or None,
            "pending": state.pending,
            "lag": Lag(turns=state.lag_turns, seconds=state.lag_seconds),
            "policy": session.policy,
        }
    )


@router.get("", summary="Get a session")
async def get_session(
    runtime: RuntimeDep,
    address: AddressDep,
    wait: Annotated[
        float, Query(ge=0, le=MAX_WAIT_SECONDS, description="The most seconds to wait for pending work to finish.")
    ] = 0,
) -> SessionOut:
    """Return the session's policy and progress. With `wait`, first let the workers catch up.

    If the time runs out, the answer is still a 200, with `pending` true.
    """
    return session_out(await sessions.wait_until_idle(runtime, address, wait))


@router.put("", summary="Create or configure a session")
def put_session(runtime: RuntimeDep, address: AddressDep, changes: Policy | None = None) -> SessionOut:
    """Create the session, or change its policy. Fields that you leave out keep their values."""
    return session_out(sessions.change_policy(runtime, address, changes or Policy()))


@router.delete("", status_code=204, summary="Delete a session", dependencies=DESTROYS)
def delete_session(runtime: RuntimeDep, address: AddressDep) -> None:
    """Delete the session's turns and everything made from them. It is no error if the session does not exist."""
    sessions.delete(runtime, address)


@router.post("/compact", status_code=202, summary="Compact a session")
def compact(runtime: RuntimeDep, address: AddressDep) -> SessionOut:
    """Have the workers index, summarize and audit now, without waiting for a trigger or for a model call to pay.

    The work runs in the background; get the session with `wait` to wait for it. The next context starts a new fold.
    """
    return session_out(sessions.compact(runtime, address))


@router.post("/fork", status_code=201, summary="Fork a session")
def fork_session(runtime: RuntimeDep, address: AddressDep, fork: ForkIn) -> SessionOut:
    """Copy the session up to a turn into a new one, with its policy, its pins and the memory of those turns."""
    return session_out(sessions.fork(runtime, address, fork.id, fork.through))


@tenant_router.get("/sessions", summary="List sessions")
def list_sessions(
    runtime: RuntimeDep,
    tenant: TenantDep,
    after: Annotated[
        str, Query(max_length=ID_CHARS, pattern=TEXT_PATTERN, description="List only ids that sort after this one.")
    ] = "",
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_SESSIONS, description="The most sessions to return.")] = 100,
    user: Annotated[
        str | None, Query(max_length=ID_CHARS, pattern=TEXT_PATTERN, description="List only this user's sessions.")
    ] = None,
    q: Annotated[
        str,
        Query(
            max_length=ID_CHARS,
            pattern=TEXT_PATTERN,
            description="List only the sessions whose id or user contains this text, in any letter case.",
        ),
    ] = "",
    sort: Annotated[Order, Query(description="By `id`, or the most `lag`, `size` or recent `activity` first.")] = "id",
    offset: Annotated[int, Query(ge=0, le=SEQ, description="How many sessions to skip, to page in any order.")] = 0,
) -> SessionsOut:
    """List your tenant's sessions, by default in the order of their ids."""
    search = Search(user, q.strip())
    with runtime.snapshot() as connection:
        page = status.page(connection, tenant, search, sort, after=after, offset=offset, limit=limit + 1)
        total = status.count(connection, tenant, search)
    next_after = page[limit - 1].session.id if len(page) > limit and sort == "id" else None
    return SessionsOut(sessions=[session_out(state) for state in page[:limit]], total=total, next=next_after)
