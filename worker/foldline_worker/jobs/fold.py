"""The fold job: the head version and the next turns give a new version."""

from collections.abc import Sequence

from msgspec.structs import replace
from sqlalchemy import Connection

from foldline_core.memory.snapshot import LOCAL, Fact, Memory
from foldline_core.store import audits, turns, versions
from foldline_core.store.sessions import OvertakenError, Session
from foldline_core.turns import Turn
from foldline_worker import economy, schedule
from foldline_worker.brief import Brief
from foldline_worker.jobs.endings import Finished, finished_topics, open_starts
from foldline_worker.jobs.publishing import Change, publish
from foldline_worker.jobs.redo import redo
from foldline_worker.jobs.spans import LOCAL_STEP_TOKENS, LOCAL_STEP_TURNS, next_span
from foldline_worker.jobs.spending import open_models, settle_spend
from foldline_worker.models.ladder import Models
from foldline_worker.models.notes import Edit
from foldline_worker.models.summary import Written, chunk_tokens, write_summary
from foldline_worker.runner import DONE, MORE, Next, Work
from foldline_worker.summarizers.archives import close_topic
from foldline_worker.summarizers.facts import merge_facts
from foldline_worker.summarizers.quoting import quote

MODEL_STEP_TURNS = 200


def step(work: Work) -> Next:
    session, brief = work.session, work.brief
    if session.held:
        return DONE
    with work.connect() as connection:
        waiting = schedule.backlog(connection, session, brief)
        # What a reviewer turned down is not offered again: the local tier follows a model, and new turns follow it.
        rejected = versions.rejected_after_head(connection, session) if brief.policy.review else []
        if any(version.author == LOCAL and version.through_seq >= waiting.last for version in rejected):
            return DONE
        models = Models(work.settings, allowed=False) if rejected else open_models(connection, work, "fast")
        due = schedule.is_due(waiting, session, brief)
        due = due and (not models.offered or economy.fold_pays(connection, session, waiting))
        stopgap = audits.stopgap(connection, session) if work.settings.tier("strong") else range(0)
        most_turns = MODEL_STEP_TURNS if models.available else LOCAL_STEP_TURNS
        most_tokens = chunk_tokens(work.settings) if models.available else LOCAL_STEP_TOKENS
        span, again = (
            next_span(connection, session, first, last, most_turns=most_turns, most_tokens=most_tokens)
            for first, last in (
                (session.through_seq + 1, waiting.last if due else session.through_seq),
                (stopgap.start, stopgap.stop - 1),
            )
        )

    # A model reads in order, so it takes no new turns before it has caught up. They do not wait for that.
    if stopgap and models.available and (not span or again == stopgap) and redo(work, again):
        return MORE
    stood_in = _fold(work, models, span, is_behind=bool(stopgap))
    if span and (span.stop <= waiting.last or (stopgap and models.available)):
        return MORE
    return Next(again_in=schedule.retry_pause(session)) if models.offered and (stopgap or stood_in) else DONE


def _fold(work: Work, models: Models, span: range, *, is_behind: bool) -> bool:
    """True if the local tier only stood in, and a model is to redo the span."""
    session, brief = work.session, work.brief
    with work.connect() as connection:
        old = versions.memory(connection, session.pk, session.version)
        starts = open_starts(connection, session.pk, old)
        new = turns.load(connection, session, span)
    written = write_summary(models, old, new, brief) if new and models.offered and not is_behind else None
    settle_spend(work, models)
    stands_in = bool(new) and not written and (is_behind or models.outage)

    def change(memory: Memory) -> Change | None:
        if memory.through_seq != old.through_seq:
            raise OvertakenError
        finished = finished_topics(memory, starts, span.stop - 1, sure_only=written is not None)
        if written:
            return _by_model(memory, new, finished, _edit(old, written), written, brief)
        return _locally(memory, new, finished, brief) if new or (finished and not models.offered) else None

    def follow_up(connection: Connection, now: Session, version: int) -> None:
        if stands_in:
            audits.add_stopgap(connection, now.pk, span)
        # The strong queue's jobs also stop for a held version, and go on from here.
        if version or (now.version and (brief.policy.review or now.compact_through == now.last_seq)):
            work.owe(connection, "audit")
            if models.offered:
                work.owe(connection, "archive")

    publish(work, models, change, follow_up)
    return stands_in


def _locally(memory: Memory, new: Sequence[Turn], finished: Sequence[Finished], brief: Brief) -> Change:
    """Topic by topic, so that the goal moves on as it would if each topic had its own fold."""
    learned: list[Fact] = []
    for topic in (*finished, None):
        piece = [turn for turn in new if memory.through_seq < turn.seq and (topic is None or turn.seq <= topic.last)]
        if piece:
            memory, found = quote(memory, piece, brief)
            learned += found
        if topic:
            memory = close_topic(memory, *topic)
    return Change("incremental" if new else "archive", memory, LOCAL, learned)


def _edit(old: Memory, written: Written) -> Edit:
    """What the model did to the notes that it saw. The rest may have been repaired or archived meanwhile."""
    before, after = set(old.working), set(written.notes)
    return Edit(
        tuple(n for n in written.notes if n not in before),
        tuple(n for n in old.working if not n.part and n not in after),
    )


def _by_model(
    memory: Memory, new: Sequence[Turn], finished: Sequence[Finished], edit: Edit, written: Written, brief: Brief
) -> Change:
    quoted = _locally(memory, new, (), brief)
    memory = replace(quoted.memory, working=edit.applied_to(quoted.memory.working))
    memory = merge_facts(replace(memory, subgoal=written.subgoal or memory.subgoal), written.facts)
    for topic in finished:
        memory = close_topic(memory, *topic)
    return Change("incremental", memory, written.author, [*quoted.learned, *written.facts])
