"""Versions: reading, comparing, reviewing, rolling back and rebuilding."""

from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from fastapi import Path, Query
from pydantic import BaseModel, Field

from foldline_api.routes.sessions import SessionOut, show_session
from foldline_api.routing import Addressed, Running, session_router
from foldline_api.runtime import Runtime
from foldline_core.limits import SEQ
from foldline_core.memory.diff import Diff, diff
from foldline_core.store import jobs, sessions, versions
from foldline_core.store.sessions import Address, Session
from foldline_core.store.versions import Status, Version, VersionKind

PAGE_VERSIONS = 1_000

router = session_router("summaries")

Number = Annotated[int, Path(ge=1, le=SEQ)]
NumberOrLatest = Annotated[Annotated[int, Field(ge=1, le=SEQ)] | Literal["latest"], Path()]


class SummaryOut(BaseModel):
    version: int
    parent: int
    kind: VersionKind
    status: Status
    from_seq: int = Field(description="The first turn that its parent did not cover.")
    through_seq: int
    author: str = Field(description="The model's name, or `local`.")
    input_tokens: int
    output_tokens: int
    reasons: list[str] = Field(description="Why it was held for review.")
    created_at: datetime
    text: str


class WholeSummaryOut(SummaryOut):
    memory: dict[str, Any] = Field(description="What `text` was written from.")


class SummariesOut(BaseModel):
    summaries: list[SummaryOut]
    next: int | None = Field(description="The `after` of the next page, if there is one.")


def _fields(version: Version) -> dict[str, Any]:
    return {"version": version.number, **version._asdict()}


def _number(version: int | Literal["latest"], session: Session) -> int:
    return session.version if version == "latest" else version


@router.get("/summaries")
def list_summaries(
    runtime: Running,
    address: Addressed,
    after: Annotated[int, Query(ge=0, le=SEQ)] = 0,
    limit: Annotated[int, Query(ge=1, le=PAGE_VERSIONS)] = 500,
    status: Status | None = None,
) -> SummariesOut:
    """Oldest first."""
    with runtime.engine.connect() as connection:
        page = versions.page(
            connection, sessions.get(connection, address).pk, after=after, limit=limit + 1, status=status
        )
    following = page[limit - 1].number if len(page) > limit else None
    return SummariesOut(summaries=[SummaryOut.model_validate(_fields(v)) for v in page[:limit]], next=following)


@router.get("/summaries/{version}")
def get_summary(runtime: Running, address: Addressed, version: NumberOrLatest) -> WholeSummaryOut:
    with runtime.snapshot() as connection:
        session = sessions.get(connection, address)
        found = versions.get(connection, session.pk, _number(version, session))
        memory = versions.memory(connection, session.pk, found.number)
    return WholeSummaryOut.model_validate({**_fields(found), "memory": msgspec.to_builtins(memory)})


@router.get("/summaries/{version}/diff")
def diff_summaries(
    runtime: Running,
    address: Addressed,
    version: NumberOrLatest,
    against: Annotated[int | None, Query(ge=0, le=SEQ, description="Default: the version it was made from.")] = None,
) -> Diff:
    """What this version adds to, removes from and changes in another."""
    with runtime.snapshot() as connection:
        session = sessions.get(connection, address)
        new = versions.get(connection, session.pk, _number(version, session))
        old = new.made_from if against is None else against and versions.get(connection, session.pk, against).number
        return diff(versions.memory(connection, session.pk, old), versions.memory(connection, session.pk, new.number))


@router.post("/summaries/{version}/approve")
def approve_summary(runtime: Running, address: Addressed, version: Number) -> SummaryOut:
    """Make a held version active, and let the work behind it go on."""
    return _decide(runtime, address, version, approve=True)


@router.post("/summaries/{version}/reject")
def reject_summary(runtime: Running, address: Addressed, version: Number) -> SummaryOut:
    """Turn a held version down. The local tier tries in place of a model; after it, work waits for new turns."""
    return _decide(runtime, address, version, approve=False)


def _decide(runtime: Runtime, address: Address, number: int, *, approve: bool) -> SummaryOut:
    with runtime.engine.begin() as connection:
        session = sessions.lock(connection, address)
        versions.decide(connection, session, number, approve=approve)
        wakes = jobs.owe(connection, session.pk, "fold")
        decided = versions.get(connection, session.pk, number)
    runtime.waker.wake(wakes)
    return SummaryOut.model_validate(_fields(decided))


@router.post("/summaries/{version}/rollback")
def roll_back(runtime: Running, address: Addressed, version: Number) -> SessionOut:
    """Make an earlier version the latest. The turns after it are folded again when more arrive, or on compact."""
    with runtime.engine.begin() as connection:
        session = versions.roll_back(connection, sessions.lock_out_workers(connection, address), version)
        sessions.end_folds(connection, session.pk)
        return show_session(connection, address)


@router.post("/rebuild", status_code=202)
def rebuild(runtime: Running, address: Addressed) -> SessionOut:
    """Supersede every version, and have the workers make the memory anew from the raw turns."""
    with runtime.engine.begin() as connection:
        session = versions.roll_back(connection, sessions.lock_out_workers(connection, address), 0)
        sessions.change(connection, session.pk, compact_through=session.last_seq)
        wakes = jobs.owe(connection, session.pk, "index")
        shown = show_session(connection, address)
    runtime.waker.wake(wakes)
    return shown
