"""Versions: reading, comparing, reviewing, rolling back and rebuilding."""

from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from fastapi import Path, Query
from pydantic import BaseModel, Field

from foldline_api.operations.versions import compare, get_with_memory, rebuild_memory, review, roll_back_to
from foldline_api.routes.sessions import SessionOut, session_out
from foldline_api.web.routing import AddressDep, RuntimeDep, session_router
from foldline_core.limits import SEQ
from foldline_core.memory.diff import Diff
from foldline_core.store import sessions, versions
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


@router.get("/summaries")
def list_summaries(
    runtime: RuntimeDep,
    address: AddressDep,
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
def get_summary(runtime: RuntimeDep, address: AddressDep, version: NumberOrLatest) -> WholeSummaryOut:
    found, memory = get_with_memory(runtime, address, version)
    return WholeSummaryOut.model_validate({**_fields(found), "memory": msgspec.to_builtins(memory)})


@router.get("/summaries/{version}/diff")
def diff_summaries(
    runtime: RuntimeDep,
    address: AddressDep,
    version: NumberOrLatest,
    against: Annotated[int | None, Query(ge=0, le=SEQ, description="Default: the version it was made from.")] = None,
) -> Diff:
    """What this version adds to, removes from and changes in another."""
    return compare(runtime, address, version, against)


@router.post("/summaries/{version}/approve")
def approve_summary(runtime: RuntimeDep, address: AddressDep, version: Number) -> SummaryOut:
    """Make a held version active, and let the work behind it go on."""
    return SummaryOut.model_validate(_fields(review(runtime, address, version, approve=True)))


@router.post("/summaries/{version}/reject")
def reject_summary(runtime: RuntimeDep, address: AddressDep, version: Number) -> SummaryOut:
    """Turn a held version down. The local tier tries in place of a model; after it, work waits for new turns."""
    return SummaryOut.model_validate(_fields(review(runtime, address, version, approve=False)))


@router.post("/summaries/{version}/rollback")
def roll_back(runtime: RuntimeDep, address: AddressDep, version: Number) -> SessionOut:
    """Make an earlier version the latest. The turns after it are folded again when more arrive, or on compact."""
    return session_out(roll_back_to(runtime, address, version))


@router.post("/rebuild", status_code=202)
def rebuild(runtime: RuntimeDep, address: AddressDep) -> SessionOut:
    """Supersede every version, and have the workers make the memory anew from the raw turns."""
    return session_out(rebuild_memory(runtime, address))
