"""The summarize job, which makes a new version of the memory from the current one and the next turns.

Code quotes the new turns whenever a trigger fires. A model reads them later and in larger spans, from
`Memory.unread_from`, once a call is worth its cost.
"""

from collections.abc import Sequence

from msgspec.structs import replace
from sqlalchemy import Connection

from foldline_core.memory.corrections import corrected
from foldline_core.memory.snapshot import LOCAL, Fact, Memory
from foldline_core.messages.turns import Turn
from foldline_core.runtime.job_kinds import JobKind
from foldline_core.store import audits, corrections, jobs, sessions, turns, versions
from foldline_core.store.sessions import OvertakenError, Session
from foldline_worker.jobs import archive
from foldline_worker.llm.escalation import FAST_FIRST, Models
from foldline_worker.runtime.publishing import Change, publish
from foldline_worker.runtime.runner import DONE, MORE, Next, Work
from foldline_worker.runtime.spending import open_models, settle_spend
from foldline_worker.scheduling import economy, triggers
from foldline_worker.scheduling.spans import LOCAL_STEP_TOKENS, LOCAL_STEP_TURNS, next_span
from foldline_worker.summarizers.archives import close_topic
from foldline_worker.summarizers.brief import Brief
from foldline_worker.summarizers.model.chunks import turn_tokens
from foldline_worker.summarizers.model.forgetting import facts_telling
from foldline_worker.summarizers.model.writing import Written, write_notes
from foldline_worker.summarizers.quoting import quote
from foldline_worker.topics.endings import Finished, finished_topics, open_starts

FACT_HISTORY_VERSIONS = 10_000


def step(work: Work) -> Next:
    session, brief = work.session, work.brief
    if session.held:
        return DONE
    with work.connect() as connection:
        waiting = triggers.backlog(connection, session, brief)
        # Do not offer a rejected version again. After a model's is rejected, code tries. After that, wait for new
        # turns.
        rejected = versions.rejected_after_head(connection, session) if brief.policy.review else []
        if any(version.author == LOCAL and version.through_seq >= waiting.last for version in rejected):
            return DONE
        models = Models(work.settings, allowed=False) if rejected else open_models(connection, work)
        last = waiting.last if triggers.is_due(waiting, session, brief) else session.through_seq
        new = next_span(
            connection,
            session,
            session.through_seq + 1,
            last,
            most_turns=LOCAL_STEP_TURNS,
            most_tokens=LOCAL_STEP_TOKENS,
        )
        old = versions.memory(connection, session.pk, session.version)
        unread = range(old.read_through + 1 if models.offered else new.stop, new.stop)
        # Quotations come first, since contexts omit turns until those exist. The model is asked once they have caught
        # up.
        is_owed = bool(unread) and new.stop > last and economy.reading_pays(connection, session, old, unread)
        read = range(0)
        if is_owed and models.available:
            most = turn_tokens(models.window(FAST_FIRST))
            read = next_span(connection, session, unread.start, last, most_turns=LOCAL_STEP_TURNS, most_tokens=most)

    _summarize(work, models, old, new, unread, read)
    if is_owed and not models.capped and (models.outage or not read):
        return Next(again_in=triggers.retry_pause(session))
    return MORE if new.stop <= last or (read and read.stop < unread.stop and not models.capped) else DONE


def _summarize(work: Work, models: Models, old: Memory, new: range, unread: range, read: range) -> None:
    """Quote the turns in `new`, have the model read `read`, which is this step's part of `unread`, and publish."""
    session, brief = work.session, work.brief
    with work.connect() as connection:
        starts = open_starts(connection, session.pk, old)
        loaded = turns.load(connection, session, {*new, *read})
        overrides = corrections.current(connection, session.pk) if read else []
    fresh = [turn for turn in loaded if turn.seq in new]
    written = None
    if read:
        # The model is shown the corrected memory, so that it carries no struck line over into a new note.
        shown = corrected(quote(old, fresh, brief)[0], overrides)
        written = write_notes(models, shown, [turn for turn in loaded if turn.seq in read], brief)
        settle_spend(work, models)
    # Turns count as read even if the model's answers were all rejected, so that they are not paid for again.
    is_read = bool(read) and (written is not None or not (models.outage or models.capped))
    if is_read:
        unread = range((written and written.waits_from) or read.stop, unread.stop)
    forgotten = _forgotten_facts(work, written)

    def change(memory: Memory) -> Change | None:
        if memory.through_seq != old.through_seq:
            raise OvertakenError
        if not fresh and not is_read and models.offered:
            return None
        finished = finished_topics(memory, starts, new.stop - 1, sure_only=models.available)
        made = _quoted(replace(memory, unread_from=unread.start if unread else 0), fresh, finished, brief)
        if written:
            return _with_notes(made, written, forgotten, is_redo=not fresh)
        return made if fresh or is_read or finished else None

    def follow_up(connection: Connection, now: Session, version: int) -> None:
        _owe_later_work(work, connection, now, models)

    publish(work, models, change, follow_up)


def _quoted(memory: Memory, new: Sequence[Turn], finished: Sequence[Finished], brief: Brief) -> Change:
    """Quote the turns one topic at a time, so that the goal changes as it would if each topic were its own step."""
    learned: list[Fact] = []
    for topic in (*finished, None):
        piece = [turn for turn in new if memory.through_seq < turn.seq and (topic is None or turn.seq <= topic.last)]
        if piece:
            memory, found = quote(memory, piece, brief)
            learned += found
        if topic:
            memory = close_topic(memory, *topic)
    return Change("incremental" if new else "archive", memory, LOCAL, learned)


def _with_notes(quoted: Change, written: Written, forgotten: Sequence[Fact], *, is_redo: bool) -> Change:
    memory, learned, retracted = quoted.memory, list(quoted.learned), list(forgotten)
    for edit in written.edits:
        memory = edit.applied_to(memory)
        learned += edit.learned
        retracted += [*edit.retracted, *facts_telling(learned, edit.forgotten)]
    return Change("redo" if is_redo else "incremental", memory, written.author, learned, retracted)


def _forgotten_facts(work: Work, written: Written | None) -> list[Fact]:
    """Return the stored facts that contain a value which the user has just asked to have forgotten."""
    values = [value for edit in (written.edits if written else ()) for value in edit.forgotten]
    if not values:
        return []
    with work.connect() as connection:
        return facts_telling(versions.fact_history(connection, work.session.pk, newest=FACT_HISTORY_VERSIONS), values)


def _owe_later_work(work: Work, connection: Connection, before: Session, models: Models) -> None:
    """Schedule the audit and archive jobs if they have work to do. This also resumes them after a review."""
    now = sessions.hold(connection, before)
    if now.held or not now.version:
        return
    read_through = versions.memory(connection, now.pk, now.version).read_through if models.offered else 0
    is_unaudited = read_through and audits.compared_through(connection, now) < read_through
    if is_unaudited or triggers.audit_is_due(connection, now, now.audited_through):
        work.owe(connection, JobKind.AUDIT)
    elif now.audited_through < now.through_seq:
        jobs.defer(connection, now.pk, JobKind.AUDIT, triggers.QUIET)
    if models.offered and archive.has_work(connection, now):
        work.owe(connection, JobKind.ARCHIVE)
