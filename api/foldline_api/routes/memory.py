"""Topics and entities."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field

from foldline_api.routing import Addressed, FromSeq, Running, session_router
from foldline_core.memory.entities import Entities, entities
from foldline_core.memory.render import whole_text
from foldline_core.memory.snapshot import LOCAL, Memory, Topic
from foldline_core.store import sessions, topics, versions

PAGE_TOPICS = 10_000
RECORDED_VERSIONS = 2_000
"""Entities are drawn from this many of the newest versions."""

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


def _summary(archive: Topic) -> str:
    """A model's notes if it wrote the archive, or else the topic's part of the log."""
    if any(note.part for note in archive.notes) and archive.author == LOCAL:
        return whole_text(Memory(working=archive.notes))
    return "\n".join(note.text for note in archive.notes if not note.part)


@router.get("/topics")
def list_topics(
    runtime: Running,
    address: Addressed,
    first: FromSeq = 1,
    limit: Annotated[int, Query(ge=1, le=PAGE_TOPICS)] = PAGE_TOPICS,
) -> TopicsOut:
    """Oldest first, the open one last."""
    with runtime.snapshot() as connection:
        session = sessions.get(connection, address)
        starts = [(start.first, start.title) for start in topics.since(connection, session.pk, first, limit=limit + 1)]
        archived = {(t.first, t.last): t for t in versions.memory(connection, session.pk, session.version).topics}
    if first == 1 and session.last_seq and not (starts and starts[0][0] == 1):
        starts.insert(0, (1, ""))
    shown = []
    ends = [*(start - 1 for start, _ in starts[1:]), session.last_seq]
    for (start, title), end in zip(starts[:limit], ends, strict=False):
        archive = archived.get((start, end))
        shown.append(
            TopicOut(
                first=start,
                to=end,
                title=archive.title if archive else title,
                open=end == session.last_seq,
                summary=_summary(archive) if archive else None,
                author=archive.author if archive else None,
            )
        )
    return TopicsOut(topics=shown, next=starts[limit][0] if len(starts) > limit else None)


@router.get("/entities")
def get_entities(runtime: Running, address: Addressed) -> Entities:
    """Intents, entities and pending actions in the folded turns, each with its source turn and its earlier values."""
    with runtime.engine.connect() as connection:
        return entities(versions.record(connection, sessions.get(connection, address).pk, newest=RECORDED_VERSIONS))
