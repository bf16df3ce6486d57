"""The archive job, which closes finished topics that the strong tier has audited, under that tier's titles."""

from msgspec.structs import replace
from sqlalchemy import Connection

from foldline_core.language.echoes import mask_echoes
from foldline_core.memory.audited_spans import AuditedSpan
from foldline_core.memory.snapshot import LOCAL, Memory, Topic
from foldline_core.store import audits, versions
from foldline_core.store.sessions import Session
from foldline_core.store.topics import Start
from foldline_worker.llm.escalation import Models
from foldline_worker.runtime.publishing import Change, publish
from foldline_worker.runtime.runner import DONE, Next, Work
from foldline_worker.summarizers.archives import close_topic
from foldline_worker.topics.endings import finished_topics, open_starts


def step(work: Work) -> Next:
    session = work.session
    if not session.held and session.version:
        with work.connect() as connection:
            archiver = _Archiver(connection, session)
        publish(work, Models(work.settings, allowed=False), archiver.change)
    return DONE


def has_work(connection: Connection, session: Session) -> bool:
    archiver = _Archiver(connection, session)
    return archiver.change(archiver.seen) is not None


class _Archiver:
    def __init__(self, connection: Connection, session: Session) -> None:
        self.seen = versions.memory(connection, session.pk, session.version)
        self._starts: list[Start] = open_starts(connection, session.pk, self.seen)
        # Do not offer again an archive that a reviewer rejected.
        refused = versions.last_rejected(connection, session.pk, "archive") if session.policy.review else Memory()
        self._audited = range(
            max((topic.last for topic in refused.topics if topic.author != LOCAL), default=0) + 1,
            audits.compared_through(connection, session) + 1,
        )
        waiting = [topic for topic in self._closed(self.seen).topics if self._is_waiting(topic)]
        spans = audits.spans_over(connection, session.pk, waiting[0].first, waiting[-1].last) if waiting else []
        self._titled = [span for span in spans if span.title and span.author != LOCAL]

    def change(self, memory: Memory) -> Change | None:
        closed = self._closed(memory)
        archives = tuple(self._archive(topic, memory) for topic in closed.topics)
        authors = [new.author for old, new in zip(closed.topics, archives, strict=True) if new != old]
        return Change("archive", replace(closed, topics=archives), authors[0]) if authors else None

    def _closed(self, memory: Memory) -> Memory:
        for topic in finished_topics(memory, self._starts, memory.through_seq, sure_only=True):
            memory = close_topic(memory, *topic)
        return memory

    def _is_waiting(self, topic: Topic) -> bool:
        return topic.author == LOCAL and topic.count == 1 and topic.last in self._audited

    def _archive(self, topic: Topic, memory: Memory) -> Topic:
        own: AuditedSpan | None = next((each for each in self._titled if topic.first <= each.first <= topic.last), None)
        if own is None or not self._is_waiting(topic):
            return topic
        return replace(topic, title=mask_echoes(own.title, memory.masks), author=own.author)
