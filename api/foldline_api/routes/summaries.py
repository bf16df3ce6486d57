"""The routes that read, compare, review, roll back and rebuild versions of the memory, which URLs call summaries."""

from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from fastapi import Path, Query
from pydantic import BaseModel, Field

from foldline_api.operations.versions import (
    compare,
    get_with_memory,
    rebuild_memory,
    reopen,
    review,
    roll_back_to,
    version_page,
)
from foldline_api.routes.sessions import SessionOut, session_out
from foldline_api.web.routing import AddressDep, RuntimeDep, session_router
from foldline_api.web.strictness import DESTROYS
from foldline_core.limits import SEQ
from foldline_core.memory.diff import Diff
from foldline_core.store.versions import Status, Version, VersionKind

MAX_PAGE_VERSIONS = 1_000

router = session_router("summaries")

VersionNumber = Annotated[int, Path(ge=1, le=SEQ, description="The version's number.")]
VersionOrLatest = Annotated[
    Annotated[int, Field(ge=1, le=SEQ)] | Literal["latest"], Path(description="The version's number, or `latest`.")
]


class SummaryOut(BaseModel):
    """One version of the memory. The latest and the held one are shown with your corrections."""

    version: int
    parent: int = Field(description="The version that this one follows, or 0 for none.")
    kind: VersionKind = Field(
        description="Why it was made: new turns were summarized (`incremental`), topics were archived (`archive`), a "
        "model read turns that were already summarized (`redo`), or an audit found a fault (`repair`)."
    )
    status: Status = Field(
        description="It is in use (`active`), waiting for review (`held`), turned down in review (`rejected`), or "
        "replaced by a repair, a rollback or a rebuild (`superseded`)."
    )
    from_seq: int = Field(description="The first turn that its parent did not cover.")
    through_seq: int = Field(description="The last turn that it covers.")
    author: str = Field(description="The name of the model that wrote it, or `local` if no model did.")
    input_tokens: int = Field(description="Tokens sent to models for this version.")
    output_tokens: int = Field(description="Tokens that models wrote for this version.")
    reasons: list[str] = Field(description="Why it was held for review.")
    created_at: datetime
    text: str = Field(description="The whole memory as text. A context may hold only part of it.")


class WholeSummaryOut(SummaryOut):
    """One version of the memory, with its structured form."""

    memory: dict[str, Any] = Field(description="The structured memory from which `text` is rendered.")


class SummariesOut(BaseModel):
    summaries: list[SummaryOut]
    next: int | None = Field(description="Pass this as `after` to get the next page. It is null on the last page.")


def _fields(version: Version) -> dict[str, Any]:
    return {"version": version.number, **version._asdict()}


@router.get("/summaries", summary="List versions of the memory")
def list_summaries(
    runtime: RuntimeDep,
    address: AddressDep,
    after: Annotated[int, Query(ge=0, le=SEQ, description="List only versions with a higher number.")] = 0,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_VERSIONS, description="The most versions to return.")] = 500,
    status: Annotated[Status | None, Query(description="List only versions with this status.")] = None,
) -> SummariesOut:
    """List the versions of the session's memory, oldest first."""
    page = version_page(runtime, address, after, limit + 1, status)
    next_after = page[limit - 1].number if len(page) > limit else None
    summaries = [SummaryOut.model_validate(_fields(version)) for version in page[:limit]]
    return SummariesOut(summaries=summaries, next=next_after)


@router.get("/summaries/{version}", summary="Get a version")
def get_summary(runtime: RuntimeDep, address: AddressDep, version: VersionOrLatest) -> WholeSummaryOut:
    """Return one version of the memory, both as text and in its structured form."""
    found, memory = get_with_memory(runtime, address, version)
    return WholeSummaryOut.model_validate({**_fields(found), "memory": msgspec.to_builtins(memory)})


@router.get("/summaries/{version}/diff", summary="Compare two versions")
def diff_summaries(
    runtime: RuntimeDep,
    address: AddressDep,
    version: VersionOrLatest,
    against: Annotated[
        int | None,
        Query(ge=0, le=SEQ, description="The version to compare with. By default, the one it was made from."),
    ] = None,
) -> Diff:
    """Show what this version adds, removes and changes, compared with another. Version 0 is the empty memory."""
    return compare(runtime, address, version, against)


@router.post("/summaries/{version}/approve", summary="Approve a held version")
def approve_summary(runtime: RuntimeDep, address: AddressDep, version: VersionNumber) -> SummaryOut:
    """Make a version that is held for review active. Summarizing and auditing then resume."""
    return SummaryOut.model_validate(_fields(review(runtime, address, version, approve=True)))


@router.post("/summaries/{version}/reject", summary="Reject a held version", dependencies=DESTROYS)
def reject_summary(runtime: RuntimeDep, address: AddressDep, version: VersionNumber) -> SummaryOut:
    """Turn down a version that is held for review.

    If a model wrote it, the same turns are summarized again without a model. If that version is rejected too,
    summarizing waits for new turns.
    """
    return SummaryOut.model_validate(_fields(review(runtime, address, version, approve=False)))


@router.post("/summaries/{version}/reopen", summary="Reopen a rejected version")
def reopen_summary(runtime: RuntimeDep, address: AddressDep, version: VersionNumber) -> SummaryOut:
    """Hold a rejected version for review again, so that you can approve it and then correct its lines."""
    return SummaryOut.model_validate(_fields(reopen(runtime, address, version)))


@router.post("/summaries/{version}/rollback", summary="Roll back to a version", dependencies=DESTROYS)
def roll_back(runtime: RuntimeDep, address: AddressDep, version: VersionNumber) -> SessionOut:
    """Make an earlier active version the latest, and supersede the versions after it.

    No turn is removed. The later turns are summarized again when more arrive, or when you compact the session.
    """
    return session_out(roll_back_to(runtime, address, version))


@router.post("/rebuild", status_code=202, summary="Rebuild the memory", dependencies=DESTROYS)
def rebuild(runtime: RuntimeDep, address: AddressDep) -> SessionOut:
    """Supersede every version, and have the workers make the memory again from the original turns.

    Use this after changing the model or the profile. If a model is configured, it reads the whole history again.
    """
    return session_out(rebuild_memory(runtime, address))
