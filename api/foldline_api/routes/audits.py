"""The record of audits."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import Query
from pydantic import BaseModel, Field

from foldline_api.web.routing import AddressDep, RuntimeDep, session_router
from foldline_core.limits import SEQ
from foldline_core.store import audits, sessions
from foldline_core.store.audits import StoredAudit

PAGE_AUDITS = 1_000

router = session_router("audits")


class FindingOut(BaseModel):
    kind: Literal["missing", "contradicted", "unsupported"]
    serious: bool = Field(description="It calls for a repair.")
    text: str
    seq: int = Field(description="The turn that it concerns.")


class AuditOut(BaseModel):
    audit: int
    from_seq: int
    through_seq: int
    version: int = Field(description="The version that was held against these turns.")
    author: str = Field(description="The strong model's name, or `local`.")
    findings: list[FindingOut]
    serious: int = Field(description="How many of the findings are serious.")
    repair: int | None = Field(description="The version that puts them right.")
    input_tokens: int
    output_tokens: int
    created_at: datetime


class AuditsOut(BaseModel):
    audits: list[AuditOut]
    next: int | None = Field(description="The `after` of the next page, if there is one.")


def _shown(recorded: StoredAudit) -> AuditOut:
    number, created_at, audit = recorded
    findings = [FindingOut.model_validate(finding, from_attributes=True) for finding in audit.findings]
    serious = sum(finding.serious for finding in findings)
    own = {"audit": number, "created_at": created_at, "findings": findings, "serious": serious}
    return AuditOut.model_validate({**audit._asdict(), **own, "repair": audit.repair or None})


@router.get("/audits")
def list_audits(
    runtime: RuntimeDep,
    address: AddressDep,
    after: Annotated[int, Query(ge=0, le=SEQ)] = 0,
    limit: Annotated[int, Query(ge=1, le=PAGE_AUDITS)] = 500,
) -> AuditsOut:
    """Each check of the memory against the raw turns, oldest first."""
    with runtime.engine.connect() as connection:
        page = audits.page(connection, sessions.get(connection, address).pk, after=after, limit=limit + 1)
    following = page[limit - 1].number if len(page) > limit else None
    return AuditsOut(audits=[_shown(recorded) for recorded in page[:limit]], next=following)
