"""The routes for what is remembered of a user across their sessions."""

from datetime import UTC, date, datetime, time
from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field

from foldline_api.operations import users
from foldline_api.routes.corrections import CorrectionIn, ItemId
from foldline_api.web.routing import TEXT_PATTERN, RuntimeDep, TenantDep, UserInPath, parse_time, v1_router
from foldline_api.web.strictness import DESTROYS
from foldline_core.limits import ID_CHARS, SEQ
from foldline_core.longterm.graph import Edge, Graph
from foldline_core.longterm.notes import Sourced

MAX_PAGE_ITEMS = 1_000

router = v1_router("users", "/users/{user:path}")


class UserMemoryItemOut(BaseModel):
    """One line of what lasts about a user."""

    id: str = Field(description="The id by which to reword or strike the line.")
    text: str
    session: str = Field(description="The session that the line comes from.")
    turns: list[int] = Field(description="The turns of that session that it comes from.")
    author: str = Field(description="`local` for a quotation, the name of a model, or `caller` if you reworded it.")
    speaker: str
    date: date


class UserMemoryOut(BaseModel):
    items: list[UserMemoryItemOut]
    next: int | None = Field(description="Pass this as `offset` to get the next page. It is null on the last page.")


class StatementOut(BaseModel):
    """When something held, and the turn that first says so."""

    label: str
    since: datetime
    until: datetime | None = Field(description="When another value took its place, or null if none has.")
    session: str
    seq: int
    author: str


class GraphAttributeOut(StatementOut):
    value: str


class RelationOut(StatementOut):
    subject: str = Field(description="The `id` of an entity.")
    object: str = Field(description="The `id` of another.")


class GraphEntityOut(BaseModel):
    id: str = Field(description="What all the spellings of its name share.")
    name: str
    kind: str
    aliases: list[str] = Field(description="Its other names, by which it can be asked for too.")
    attributes: list[GraphAttributeOut]


class GraphOut(BaseModel):
    entities: list[GraphEntityOut]
    relations: list[RelationOut]


def _item_out(found: Sourced) -> UserMemoryItemOut:
    note = found.note
    return UserMemoryItemOut(
        id=users.public_id(found),
        text=note.text,
        session=found.session_id,
        turns=list(note.item.turns),
        author=note.author,
        speaker=note.item.note.speaker,
        date=note.said_at.date(),
    )


@router.get("/memory", summary="List what is remembered of a user")
def list_user_memory(
    runtime: RuntimeDep,
    tenant: TenantDep,
    user: UserInPath,
    offset: Annotated[int, Query(ge=0, le=SEQ, description="How many lines to skip.")] = 0,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_ITEMS, description="The most lines to return.")] = MAX_PAGE_ITEMS,
) -> UserMemoryOut:
    """List the lines that last from the user's sessions with `remember`, oldest first."""
    found = users.notes(runtime, tenant, user, offset=offset, limit=limit + 1)
    return UserMemoryOut(items=list(map(_item_out, found[:limit])), next=offset + limit if found[limit:] else None)


@router.put("/memory/{item}", summary="Reword a line about a user", dependencies=DESTROYS)
def reword_user_memory_item(
    runtime: RuntimeDep, tenant: TenantDep, user: UserInPath, item: ItemId, correction: CorrectionIn
) -> UserMemoryItemOut:
    """Replace a line with your own words, here and in the memory of the session that it comes from."""
    return _item_out(users.correct(runtime, tenant, user, item, correction.wording()))


@router.delete("/memory/{item}", status_code=204, summary="Strike a line about a user", dependencies=DESTROYS)
def strike_user_memory_item(runtime: RuntimeDep, tenant: TenantDep, user: UserInPath, item: ItemId) -> None:
    """Remove a line for good, here and in the memory of the session that it comes from."""
    users.correct(runtime, tenant, user, item, "")


@router.get("/graph", summary="Get a user's graph")
def get_graph(
    runtime: RuntimeDep,
    tenant: TenantDep,
    user: UserInPath,
    entity: Annotated[
        str | None, Query(max_length=ID_CHARS, pattern=TEXT_PATTERN, description="Only this entity and its neighbours.")
    ] = None,
    at: Annotated[
        str | None, Query(description="Only what held at this ISO 8601 time, or at the end of this date.")
    ] = None,
) -> GraphOut:
    """Return the entities and relations of a user's sessions, each with when it held and the turn that says so."""
    moment = parse_time("at", at, time.max)
    return _graph_out(
        users.graph_of(runtime, tenant, user, entity or None, moment and moment.replace(tzinfo=moment.tzinfo or UTC))
    )


def _graph_out(graph: Graph) -> GraphOut:
    entities = {
        key: GraphEntityOut(id=key, name=node.name, kind=node.kind, aliases=list(node.aliases), attributes=[])
        for key, node in graph.nodes.items()
    }
    relations = []
    for edge in graph.edges:
        if edge.object:
            relations.append(RelationOut(subject=edge.subject, object=edge.object, **dict(_statement_out(edge))))
        else:
            attribute = GraphAttributeOut(value=edge.first.fact.value, **dict(_statement_out(edge)))
            entities[edge.subject].attributes.append(attribute)
    return GraphOut(entities=list(entities.values()), relations=relations)


def _statement_out(edge: Edge) -> StatementOut:
    first, fact = edge.first, edge.first.fact
    return StatementOut(
        label=fact.label,
        since=first.said_at,
        until=edge.until,
        session=first.session_id,
        seq=fact.seq,
        author=fact.author,
    )
