"""Topics and entities."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field

from foldline_api.operations.entities import entities_of_session
from foldline_api.operations.topics import topic_page
from foldline_api.web.routing import AddressDep, FromSeq, RuntimeDep, session_router
from foldline_core.memory.entities import Entities

PAGE_TOPICS = 10_000
router = session_router("memory")


class TopicOut(BaseModel):
    first: int = Field(serialization_alias="from")
    to: int
    title: str
    open: bool
    summary: str | None = Field(description="Its archive, while the latest version holds one for this topic alone.")
    author: str | None


class TopicsOut(BaseModel):
    topics: list[TopicOut]
    next: int | None = Field(description="The `from` of the next page, if there is one.")


@router.get("/topics")
def list_topics(
    runtime: RuntimeDep,
    address: AddressDep,
    first: FromSeq = 1,
    limit: Annotated[int, Query(ge=1, le=PAGE_TOPICS)] = PAGE_TOPICS,
) -> TopicsOut:
    """Oldest first, the open one last."""
    page = topic_page(runtime, address, first, limit)
    return TopicsOut(topics=[TopicOut(**topic._asdict()) for topic in page.topics], next=page.next)


@router.get("/entities")
def get_entities(runtime: RuntimeDep, address: AddressDep) -> Entities:
    """Intents, entities and pending actions in the folded turns, each with its source turn and its earlier values."""
    return entities_of_session(runtime, address)
