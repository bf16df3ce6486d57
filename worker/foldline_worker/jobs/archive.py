"""The archive job: a model confirms doubtful topic shifts, and finished topics get the strong tier's notes.

Those notes were written from the raw turns for the audit, which comes first: an archive that replaced drifted notes
unseen would leave them in the readers' standing folds. Until then, a topic keeps what the working summary held of it.
"""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from foldline_core.language.terms import terms
from foldline_core.memory.snapshot import LOCAL, Memory, Note, Topic
from foldline_core.passages import Passage, standing
from foldline_core.store import audits, sessions, topics, turns, versions
from foldline_core.store.topics import Start
from foldline_worker.jobs.corrections import Corrections, corrections
from foldline_worker.jobs.endings import finished_topics, open_from, open_starts
from foldline_worker.jobs.publishing import Change, publish
from foldline_worker.jobs.spending import open_models, settle_spend
from foldline_worker.models.doubts import judge_shifts, surroundings
from foldline_worker.models.ladder import Models
from foldline_worker.runner import DONE, MORE, Next, Work
from foldline_worker.summarizers.archives import close_topic
from foldline_worker.summarizers.facts import blanked, still_true

STEP_DOUBTS = 20
LIFTING_SHARE = 0.5
"""Of a rule's terms, how many a later rule has that speaks of the same thing."""


def step(work: Work) -> Next:
    session = work.session
    if session.held or not session.version:
        return DONE
    with work.connect() as connection:
        models = open_models(connection, work, "fast")
        memory = versions.memory(connection, session.pk, session.version)
        starts = open_starts(connection, session.pk, memory)
    doubts = [start.first for start in starts if start.doubtful and start.first > open_from(memory)][:STEP_DOUBTS]
    if doubts and doubts[0] <= session.through_seq and models.available and _settle_doubts(work, models, doubts):
        return MORE
    _write_archives(work, models, memory, starts)
    return DONE


def _settle_doubts(work: Work, models: Models, doubts: Sequence[int]) -> bool:
    """Where the answers are rejected, the detector's verdict stands. False if no model answered."""
    session = work.session
    with work.connect() as connection:
        near = turns.load(connection, session, {seq for doubt in doubts for seq in surroundings(doubt)}, whole_up_to=0)
    verdicts = judge_shifts(models, doubts, {turn.seq: turn for turn in near}) or {}
    settle_spend(work, models)
    if not verdicts and (models.outage or models.capped):
        return False
    with work.engine.begin() as connection:
        now = sessions.hold(connection, session, lock=True)
        head = versions.memory(connection, now.pk, now.held or now.version)
        for start in open_starts(connection, now.pk, head):
            if start.first in doubts and start.first > open_from(head):
                topics.settle(connection, now.pk, start.first, starts=verdicts.get(start.first, start.starts))
        work.owe(connection, "audit")
    return True


def _write_archives(work: Work, models: Models, seen: Memory, starts: Sequence[Start]) -> None:
    session = work.session

    def closed(memory: Memory) -> Memory:
        for topic in finished_topics(memory, starts, memory.through_seq, sure_only=True):
            memory = close_topic(memory, *topic)
        return memory

    with work.connect() as connection:
        # What a reviewer turned down is not offered again.
        refused = versions.last_rejected(connection, session.pk, "archive") if session.policy.review else Memory()
        after = max((topic.last for topic in refused.topics if topic.author != LOCAL), default=0)
        line = audits.compared_through(connection, session)
        waiting = [topic for topic in closed(seen).topics if topic.author == LOCAL and after < topic.last <= line]
        read = {(t.first, t.last): audits.passages_over(connection, session.pk, t.first, t.last) for t in waiting}
        if not any(passage.notes for passages in read.values() for passage in passages):
            return
        superseded = corrections(connection, session.pk)
    publish(work, models, lambda memory: _archived(closed(memory), read, superseded))


def _archived(memory: Memory, read: Mapping[tuple[int, int], Sequence[Passage]], stale: Corrections) -> Change | None:
    archives = tuple(_archive(topic, read.get((topic.first, topic.last), ()), memory, stale) for topic in memory.topics)
    authors = [new.author for old, new in zip(memory.topics, archives, strict=True) if new != old]
    return Change("archive", replace(memory, topics=archives), authors[0]) if authors else None


def _archive(topic: Topic, passages: Sequence[Passage], memory: Memory, stale: Corrections) -> Topic:
    span = range(topic.first, topic.last + 1)
    record = [note for note in standing(passages) if note.seq in span]
    if not record:
        return topic
    # Standing rules and open tasks were carried over into the working summary, and live on there.
    carried = {(note.seq, note.section) for note in memory.working if not note.part}
    notes = [note for note in still_true(record, stale) if (note.seq, note.section) not in carried]
    notes = [note for note in notes if not _is_outlived(note, topic, memory)]
    ruled = {note.seq for note in notes if note.section == "preferences"}
    for note in topic.notes:
        is_unread = not any(passage.notes and passage.first <= note.seq <= passage.last for passage in passages)
        if note.part or is_unread or (note.section == "preferences" and note.seq not in ruled):
            notes.append(note)
    titles = (passage.title for passage in passages if passage.title and passage.first in span and topic.count == 1)
    title = blanked(next(titles, topic.title), (old.value for old, new in stale if old.seq in span and not new.done))
    ordered = tuple(sorted(notes, key=lambda note: note.key))
    return replace(topic, title=title, notes=ordered, author=record[0].author)


def _is_outlived(note: Note, topic: Topic, memory: Memory) -> bool:
    """The record of a topic ends with it, and does not know that a later turn finished its task or lifted its rule."""
    if any((held.seq, held.section) == (note.seq, note.section) for held in topic.notes):
        return False
    if note.section != "preferences":
        return note.section == "open"
    words = set(terms(note.text))
    later = (held for held in memory.notes if held.seq > topic.last and held.section == "preferences")
    return any(len(words.intersection(terms(held.text))) >= LIFTING_SHARE * len(words) for held in later)
