"""The routes for knowledge bases: their documents, and searching them."""

from datetime import datetime
from typing import Annotated

from fastapi import Path, Query
from pydantic import BaseModel, ConfigDict, Field

from foldline_api.operations.sources import search_bases
from foldline_api.web.routing import ID_PATTERN, TEXT_PATTERN, Limit, RuntimeDep, SearchQuery, TenantDep, v1_router
from foldline_api.web.strictness import DESTROYS
from foldline_core.errors import InvalidError, TooLargeError
from foldline_core.limits import DOCUMENT_CHARS, DOCUMENT_ID_CHARS, ID_CHARS
from foldline_core.store import knowledge

MAX_PAGE_DOCUMENTS = 1_000

router = v1_router("knowledge", "/knowledge")

BaseName = Annotated[
    str, Path(max_length=ID_CHARS, pattern=ID_PATTERN, description="The base's name, which you choose.")
]
DocumentId = Annotated[
    str,
    Path(
        max_length=DOCUMENT_ID_CHARS, pattern=r"^[^\x00-\x1f\x7f]+$", description="The document's id, such as its path."
    ),
]


class BaseOut(BaseModel):
    name: str
    documents: int
    passages: int
    pending: bool = Field(description="Whether the workers have yet to index some of it.")
    last_error: str | None


class BasesOut(BaseModel):
    bases: list[BaseOut]


class DocumentIn(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"title": "Leave", "text": "Five days of leave carry over."}]}
    )

    title: str = Field("", max_length=DOCUMENT_ID_CHARS, pattern=TEXT_PATTERN)
    text: str = Field(description=f"Plain text or Markdown, of at most {DOCUMENT_CHARS:,} characters.")


class DocumentOut(BaseModel):
    id: str
    title: str
    characters: int
    passages: int = Field(description="How many passages of it can be found so far.")
    indexed: bool = Field(description="Whether all of them can.")
    updated_at: datetime
    text: str | None = Field(None, description="Given only when you ask for one document.")


class DocumentsOut(BaseModel):
    documents: list[DocumentOut]
    next: str | None = Field(description="Pass this as `after` to get the next page. It is null on the last page.")


class PassageOut(BaseModel):
    document: str = Field(description="The document's id.")
    title: str
    heading: str = Field(description="The title and the headings above the passage.")
    text: str = Field(description="The passage, with secrets masked.")
    score: float
    updated_at: datetime


class PassagesOut(BaseModel):
    hits: list[PassageOut]


@router.get("", summary="List knowledge bases")
def list_bases(runtime: RuntimeDep, tenant: TenantDep) -> BasesOut:
    """List your tenant's knowledge bases, with their sizes and the progress of their indexing."""
    with runtime.engine.connect() as connection:
        return BasesOut(bases=[BaseOut(**base._asdict()) for base in knowledge.listed(connection, tenant)])


@router.delete("/{base}", status_code=204, summary="Delete a knowledge base", dependencies=DESTROYS)
def delete_base(runtime: RuntimeDep, tenant: TenantDep, base: BaseName) -> None:
    """Delete a knowledge base with all its documents."""
    with runtime.engine.begin() as connection:
        knowledge.remove(connection, tenant, base)


@router.get("/{base}/search", summary="Search a knowledge base")
async def search_base(
    runtime: RuntimeDep, tenant: TenantDep, base: BaseName, q: SearchQuery, limit: Limit = 10
) -> PassagesOut:
    """Find the passages that best match a query, by keywords and by meaning."""
    await runtime.query(knowledge.holder, tenant, base)
    hits = [
        PassageOut(
            document=found.document_id,
            title=found.title,
            heading=found.heading,
            text=found.text,
            score=round(score, 3),
            updated_at=found.updated_at,
        )
        for found, score, _ in (await search_bases(runtime, tenant, [base], q))[:limit]
    ]
    return PassagesOut(hits=hits)


@router.get("/{base}/documents", summary="List documents")
def list_documents(
    runtime: RuntimeDep,
    tenant: TenantDep,
    base: BaseName,
    after: Annotated[
        str, Query(pattern=TEXT_PATTERN, description="Only documents whose ids sort after this one.")
    ] = "",
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_DOCUMENTS, description="The most to return.")] = MAX_PAGE_DOCUMENTS,
) -> DocumentsOut:
    """List a base's documents, without their text, in the order of their ids."""
    with runtime.engine.connect() as connection:
        found = knowledge.page(connection, knowledge.holder(connection, tenant, base), after=after, limit=limit + 1)
    listed = [DocumentOut(**document._asdict()) for document in found[:limit]]
    return DocumentsOut(documents=listed, next=listed[-1].id if found[limit:] else None)


@router.put("/{base}/documents/{document:path}", summary="Add or replace a document", dependencies=DESTROYS)
def put_document(
    runtime: RuntimeDep, tenant: TenantDep, base: BaseName, document: DocumentId, body: DocumentIn
) -> DocumentOut:
    """Store a document, which the workers then index. The first one creates the base.

    An earlier text under this id stops being recalled at once. Storing the same document again changes nothing.
    """
    if len(body.text) > DOCUMENT_CHARS:
        detail = f"text: it has {len(body.text):,} characters; the limit is {DOCUMENT_CHARS:,}. Split the document."
        raise TooLargeError("document_too_large", detail)
    if "\0" in body.text or not body.text.strip():
        raise InvalidError(
            "invalid_request", "text: it is empty, or has a NUL character as binary files do. Give text."
        )
    with runtime.transaction() as (connection, wakes):
        stored, owed = knowledge.put(connection, tenant, base, document, body.title, body.text)
        wakes += owed
    return DocumentOut(**stored._asdict())


@router.get("/{base}/documents/{document:path}", summary="Get a document")
def get_document(runtime: RuntimeDep, tenant: TenantDep, base: BaseName, document: DocumentId) -> DocumentOut:
    """Return a document as it was stored."""
    with runtime.engine.connect() as connection:
        stored, text = knowledge.get(connection, knowledge.holder(connection, tenant, base), document)
    return DocumentOut(**stored._asdict(), text=text)


@router.delete("/{base}/documents/{document:path}", status_code=204, summary="Delete a document", dependencies=DESTROYS)
def delete_document(runtime: RuntimeDep, tenant: TenantDep, base: BaseName, document: DocumentId) -> None:
    """Delete a document. It leaves the contexts that had recalled it."""
    with runtime.engine.begin() as connection:
        knowledge.remove(connection, tenant, base, document)
