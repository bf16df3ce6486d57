"""The fold job: the head version and the next turns give a new version."""

from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace
from sqlalchemy import Connection

from foldline_core.memory.snapshot import LOCAL, Fact, Memory
from foldline_core.store import topics, turns, versions
from foldline_core.store.sessions import Session
from foldline_core.turns import Turn
from foldline_worker import local, schedule
from foldline_worker.brief import Brief
from foldline_worker.jobs.publishing import Finished, draft, settle_spend
from foldline_worker.jobs.spans import next_span
from foldline_worker.models.ladder import Models
from foldline_worker.models.summary import Written, chunk_tokens, write_summary
from foldline_worker.runner import DONE, MORE, Next, Work

STEP_TURNS = 200
LOCAL_STEP_TOKENS = 30_000


def step(work: Work) -> Next:
    session, brief = work.session, work.brief
    if session.held:
        return DONE
    with work.engine.connect() as connection:
        waiting = schedule.backlog(connection, session, brief)
        rejected = versions.rejected_after_head(connection, session) if brief.policy.review else []
        # What a reviewer turned down is not offered again: the local tier follows a model, and new turns follow it.
        models = Models(work.settings, allowed=not rejected)
        due = schedule.is_due(waiting, session, brief)
        most_tokens = chunk_tokens(work.settings) if models.available else LOCAL_STEP_TOKENS
        first, last = session.through_seq + 1, waiting.last if due else session.through_seq
        span = next_span(connection, session, first, last, most_turns=STEP_TURNS, most_tokens=most_tokens)
        if any(version.author == LOCAL and version.through_seq >= waiting.last for version in rejected):
            return DONE
        old = versions.memory(connection, session.pk, session.version)
        finished = _finished_topics(connection, session, old, span.stop - 1)
        new = turns.load(connection, session, span)
    if not new and not finished:
        return DONE

    written = write_summary(models, old, new, brief) if new and models.available else None
    settle_spend(work, models)
    memory, learned = _by_model(old, new, finished, written, brief) if written else _locally(old, new, finished, brief)
    author = written.author if written else LOCAL
    made = draft("incremental", old, local.bound(memory, brief), brief, models, author=author, learned=learned)
    with work.engine.begin() as connection:
        versions.publish(connection, session, made)
    return MORE if span.stop <= last else DONE


def _finished_topics(connection: Connection, session: Session, memory: Memory, through: int) -> list[Finished]:
    """Those not yet archived whose end is known from the turns up to `through` alone."""
    first = memory.topics[-1].last + 1 if memory.topics else 1
    starts = topics.since(connection, session.pk, first, limit=STEP_TURNS + 1)
    finished = []
    for start, following in pairwise(starts):
        if following.seen_through > through:
            break
        finished.append(Finished(first, following.first - 1, start.title))
        first = following.first
    return finished


def _locally(
    memory: Memory, new: Sequence[Turn], finished: Sequence[Finished], brief: Brief
) -> tuple[Memory, list[Fact]]:
    """Topic by topic, so that one does not crowd another out of the working summary before it is archived."""
    learned: list[Fact] = []
    for topic in (*finished, None):
        piece = [turn for turn in new if memory.through_seq < turn.seq and (topic is None or turn.seq <= topic.last)]
        if piece:
            memory, found = local.learn(memory, piece, brief)
            memory = replace(memory, working=local.summarize(memory.working, piece, memory, brief))
            learned += found
        if topic:
            memory = local.close_topic(memory, *topic)
    return memory, learned


def _by_model(
    memory: Memory, new: Sequence[Turn], finished: Sequence[Finished], written: Written, brief: Brief
) -> tuple[Memory, list[Fact]]:
    memory, learned = local.learn(memory, new, brief)
    memory = replace(memory, working=written.notes, subgoal=written.subgoal or memory.subgoal)
    memory = local.merge_facts(memory, written.facts)
    for topic in finished:
        memory = local.close_topic(memory, *topic)
    return memory, [*learned, *written.facts]
