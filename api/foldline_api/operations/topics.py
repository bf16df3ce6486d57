"""Listing a session's topics, each with its archive if it has one."""

from typing import NamedTuple

from foldline_api.runtime.resources import Runtime
from foldline_core.memory.corrections import corrected_title
from foldline_core.memory.render import whole_text
from foldline_core.memory.snapshot import CALLER, LOCAL, Memory, Topic
from foldline_core.store import corrections, sessions, topics, versions
from foldline_core.store.sessions import Address


class ListedTopic(NamedTuple):
    first: int
    to: int
    title: str
    open: bool
    summary: str | None = None
    author: str | None = None


class TopicPage(NamedTuple):
    topics: list[ListedTopic]
    next: int | None
    """The first turn of the topic after these, if there is one."""


def topic_page(runtime: Runtime, address: Address, first: int, limit: int) -> TopicPage:
    """Return up to `limit` topics that start at the turn `first` or later."""
    with runtime.snapshot() as connection:
        session = sessions.get(connection, address)
        starts = [(start.first, start.title) for start in topics.since(connection, session.pk, first, limit=limit + 1)]
        memory = versions.corrected_memory(connection, session.pk, session.version)
        corrected = corrections.current(connection, session.pk)
    # The first topic is listed even before a worker has named it.
    if first == 1 and session.last_seq and all(start != 1 for start, _ in starts):
        starts.insert(0, (1, ""))
    archives = {(topic.first, topic.last): topic for topic in memory.topics}
    ends = [*(start - 1 for start, _ in starts[1:]), session.last_seq]
    listed = []
    for (start, title), end in zip(starts[:limit], ends, strict=False):
        topic = ListedTopic(start, end, corrected_title(title, start, end, corrected), open=end == session.last_seq)
        if archive := archives.get((start, end)):
            topic = topic._replace(title=archive.title, summary=_summary(archive), author=archive.author)
        listed.append(topic)
    return TopicPage(listed, starts[limit][0] if len(starts) > limit else None)


def _summary(archive: Topic) -> str:
    """Return an archive as text: a model's notes if a model titled it, or else the topic's quoted lines."""
    if any(note.part for note in archive.notes) and archive.author in (LOCAL, CALLER):
        return whole_text(Memory(working=archive.notes))
    return "\n".join(note.text for note in archive.notes if not note.part)
