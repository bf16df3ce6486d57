"""The route that lists a session's audits."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import Query
from pydantic import BaseModel, Field

from foldline_api.web.routing import AddressDep, RuntimeDep, session_router
from foldline_core.limits import SEQ
from foldline_core.store import audits, sessions
from foldline_core.store.audits import StoredAudit

MAX_PAGE_AUDITS = 1_000

router = session_router("audits")


class FindingOut(BaseModel):
    """One difference that an audit found between the memory and the original turns."""

    kind: Literal["missing", "contradicted", "unsupported"] = Field(
        description="The memory lacks something (`missing`), disagrees with the turns (`contradicted`), or says "
        "something that they do not (`unsupported`)."
    )
    serious: bool = Field(description="Whether the finding calls for a repair.")
    text: str = Field(description="What is wrong, in words.")
    seq: int = Field(description="The number of the turn that the finding concerns.")


class AuditOut(BaseModel):
    """One check of the memory against a range of the original turns."""

    audit: int = Field(description="The audit's number, counted from 1.")
    from_seq: int = Field(description="The first turn that was checked.")
    through_seq: int = Field(description="The last turn that was checked.")
    version: int = Field(description="The version of the memory that was checked.")
    author: str = Field(description="The strong model's name, or `local` for an audit without a model.")
    findings: list[FindingOut]
    serious: int = Field(description="How many of the findings are serious.")
    repair: int | None = Field(description="The version that corrects the findings, if one was made.")
    input_tokens: int = Field(description="Tokens sent to the model for this audit.")
    output_tokens: int = Field(description="Tokens that the model wrote for this audit.")
    created_at: datetime


class AuditsOut(BaseModel):
    audits: list[AuditOut]
    next: int | None = Field(description="Pass this as `after` to get the next page. It is null on the last page.")


def _audit_out(stored: StoredAudit) -> AuditOut:
    audit = stored.audit
    return AuditOut(
        audit=stored.number,
        from_seq=audit.from_seq,
        through_seq=audit.through_seq,
        version=audit.version,
        author=audit.author,
        findings=[FindingOut.model_validate(finding, from_attributes=True) for finding in audit.findings],
        serious=sum(finding.serious for finding in audit.findings),
        repair=audit.repair or None,
        input_tokens=audit.input_tokens,
        output_tokens=audit.output_tokens,
        created_at=stored.created_at,
    )


@router.get("/audits", summary="List audits")
def list_audits(
    runtime: RuntimeDep,
    address: AddressDep,
    after: Annotated[int, Query(ge=0, le=SEQ, description="List only audits with a higher number.")] = 0,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_AUDITS, description="The most audits to return.")] = 500,
) -> AuditsOut:
    """List the checks of the memory against the original turns, oldest first, with what each one found."""
    with runtime.engine.connect() as connection:
        session = sessions.get(connection, address)
        page = audits.page(connection, session.pk, after=after, limit=limit + 1)
    next_after = page[limit - 1].number if len(page) > limit else None
    return AuditsOut(audits=[_audit_out(stored) for stored in page[:limit]], next=next_after)
