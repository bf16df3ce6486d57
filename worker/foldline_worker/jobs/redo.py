"""A model's second go at turns that the local tier folded during an outage."""

from msgspec.structs import replace
from sqlalchemy import Connection

from foldline_core.memory.findings import Finding
from foldline_core.memory.snapshot import LASTING_SECTIONS, LOCAL, Memory, Note
from foldline_core.store import audits, sessions, turns, versions
from foldline_core.store.sessions import OvertakenError, Session
from foldline_worker.audit.repair import repair
from foldline_worker.jobs.corrections import Corrections, corrections
from foldline_worker.jobs.publishing import Change, publish
from foldline_worker.jobs.spending import open_models, settle_spend
from foldline_worker.models.summary import Written, write_summary
from foldline_worker.runner import Work
from foldline_worker.summarizers.facts import merge_facts, still_true


def redo(work: Work, span: range) -> bool:
    """False if the span still waits. One whose answers were all rejected stays as the local tier left it."""
    session = work.session
    with work.connect() as connection:
        models = open_models(connection, work, "fast")
        head = versions.memory(connection, session.pk, session.version)
        raw = turns.load(connection, session, span)
        superseded = corrections(connection, session.pk)
    before = replace(head, working=tuple(note for note in head.working if note.seq < span.start))
    written = write_summary(models, before, raw, work.brief)
    settle_spend(work, models)
    if not written and (models.outage or models.capped):
        return False

    def record(connection: Connection, now: Session, version: int) -> None:
        if span.start not in audits.stopgap(connection, now):
            raise OvertakenError
        audits.end_stopgaps(connection, now.pk, through=span.stop - 1)
        if version:
            sessions.change(connection, now.pk, audited_through=min(now.audited_through, span.start - 1))
            work.owe(connection, "audit")

    def change(memory: Memory) -> Change | None:
        return _redone(memory, before, written, span, superseded) if written else None

    publish(work, models, change, record)
    return True


def _redone(memory: Memory, before: Memory, written: Written, span: range, superseded: Corrections) -> Change:
    def is_archived(note: Note) -> bool:
        """A rule or an open task lives in the working summary, whatever became of its topic."""
        spans = (range(topic.first, topic.last + 1) for topic in memory.topics if topic.author != LOCAL)
        return note.section not in LASTING_SECTIONS and any(note.seq in archived for archived in spans)

    gone = [note for note in memory.notes if note.seq in span and note.author == LOCAL and not note.part]
    gone += (note for note in before.working if not note.part and note not in written.notes)
    added = still_true((n for n in written.notes if n not in before.working and not is_archived(n)), superseded)
    edits = [Finding("unsupported", False, "", note.seq, remove_note=note) for note in gone]
    edits += (Finding("missing", False, "", note.seq, add_note=note) for note in added)
    redone = merge_facts(repair(memory, edits), written.facts)
    return Change("redo", redone, written.author, written.facts)
