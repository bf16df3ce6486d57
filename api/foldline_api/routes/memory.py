"""The routes that list a session's topics and entities."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field

from foldline_api.operations.entities import entities_of_session
from foldline_api.operations.topics import topic_page
from foldline_api.web.routing import AddressDep, FromSeq, RuntimeDep, session_router
from foldline_core.memory.entities import Entities

MAX_PAGE_TOPICS = 10_000

router = session_router("memory")


class TopicOut(BaseModel):
    """A run of consecutive turns about one subject."""

    first: int = Field(serialization_alias="from", description="The topic's first turn.")
    to: int = Field(description="The topic's last turn so far.")
    title: str = Field(description="A short title. It is empty until a worker has named the topic.")
    open: bool = Field(description="Whether this is the current topic.")
    summary: str | None = Field(
        description="The finished topic's archive in the latest version of the memory. It is null until the topic is "
        "archived, and again once it has been merged with other old topics."
    )
    author: str | None = Field(description="The model that titled the archive, or `local`. It is null with no archive.")


class TopicsOut(BaseModel):
    topics: list[TopicOut]
    next: int | None = Field(description="Pass this as `from` to get the next page. It is null on the last page.")


@router.get("/topics", summary="List topics")
def list_topics(
    runtime: RuntimeDep,
    address: AddressDep,
    first: FromSeq = 1,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_TOPICS, description="The most topics to return.")] = MAX_PAGE_TOPICS,
) -> TopicsOut:
    """List the topics that start at the turn `from` or later, oldest first. The current topic comes last."""
    page = topic_page(runtime, address, first, limit)
    return TopicsOut(topics=[TopicOut(**topic._asdict()) for topic in page.topics], next=page.next)


@router.get("/entities", summary="Get a session's entities")
def get_entities(runtime: RuntimeDep, address: AddressDep) -> Entities:
    """Return the intents, entities, facts and actions found in the turns that have been summarized.

    Each value names the turn that it came from and the earlier values that it replaced.
    """
    return entities_of_session(runtime, address)
