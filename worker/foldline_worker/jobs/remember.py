"""The remember job, which needs no model: it brings a session's part of its user's notes and graph up to date.

The newest turns are in no version yet, and the user may come back at any moment. So they are quoted here as well.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection

from foldline_core.language.echoes import mask_echoes
from foldline_core.longterm.graph import is_statement
from foldline_core.longterm.lasting import lasting_lines
from foldline_core.longterm.notes import UserNote
from foldline_core.memory.corrections import corrected_facts, listed
from foldline_core.memory.items import Listed
from foldline_core.memory.snapshot import Fact, Memory
from foldline_core.runtime.job_kinds import JobKind
from foldline_core.store import corrections, graph, jobs, sessions, turns, user_notes, versions
from foldline_core.store.sessions import OvertakenError, Session
from foldline_worker.runtime.runner import DONE, Next, Work
from foldline_worker.scheduling import triggers
from foldline_worker.scheduling.spans import LOCAL_STEP_TOKENS, LOCAL_STEP_TURNS, next_span
from foldline_worker.summarizers.quoting import quote

FACT_VERSIONS = 500
STATEMENTS_PER_SESSION = 5_000
MID_WORK_PAUSE = timedelta(seconds=30)
"""How long this job waits after a step in the middle of a tool loop, so that it does not run for each one."""


def step(work: Work) -> Next:
    session = work.session
    if not session.user_id:
        return DONE
    with work.connect() as connection:
        memory = versions.memory(connection, session.pk, session.version)
        first, limits = memory.through_seq + 1, {"most_turns": LOCAL_STEP_TURNS, "most_tokens": LOCAL_STEP_TOKENS}
        span = next_span(connection, session, first, session.indexed_through, whole_groups=True, **limits)
        # What a review holds back must not reach the user's other sessions either.
        tail = [] if session.policy.review else turns.load(connection, session, span)
        history = versions.fact_history(connection, session.pk, newest=FACT_VERSIONS)
        overrides = corrections.current(connection, session.pk)
        # A sub-agent's requests are another agent's words, and not the user's.
        has_notes = session.policy.remember and not session.parent_id
        known = [each.note for each in user_notes.candidates(connection, session)] if has_notes else []
    found: list[Fact] = []
    if has_notes or any(turn.message.results or turn.kind == "output" for turn in tail):
        memory, found = quote(memory, tail, work.brief)
    facts = list(filter(is_statement, corrected_facts([*history, *found], overrides)))[-STATEMENTS_PER_SESSION:]
    lines = lasting_lines(listed(memory, overrides), known) if has_notes else []

    with work.engine.begin() as connection:
        now = sessions.hold(connection, session, lock=True)
        if now.revision != session.revision:
            raise OvertakenError  # The caller may have corrected a line, or changed the user.
        _store_statements(connection, now, facts)
        _store_notes(connection, now, lines, memory)
        if lines and work.settings.tier("strong") and now.consolidated_through < now.indexed_through:
            if now.compact_through > now.consolidated_through:
                work.owe(connection, JobKind.CONSOLIDATE)
            else:
                jobs.defer(connection, now.pk, JobKind.CONSOLIDATE, triggers.QUIET)
    return DONE


def _store_statements(connection: Connection, session: Session, facts: Sequence[Fact]) -> None:
    stored, wanted = graph.of_session(connection, session.pk), dict.fromkeys(facts)
    graph.remove(connection, session.pk, [key for fact, key in stored.items() if fact not in wanted])
    new = [fact for fact in wanted if fact not in stored]
    graph.add(connection, session, new, turns.times(connection, session.pk, {fact.seq for fact in new}))


def _store_notes(
    connection: Connection,
    session: Session,
    lines: Sequence[tuple[Listed, float]],
    memory: Memory,
) -> None:
    times: Mapping[int, datetime] = turns.times(connection, session.pk, {line.item.note.seq for line, _ in lines})
    wanted = {
        line.id: UserNote(line.id, line.item, line.text, line.author, weight, times[line.item.note.seq])
        for line, weight in lines
    }
    stored = user_notes.of_session(connection, session.pk)

    def is_outdated(note: UserNote) -> bool:
        """A consolidated note stays while every turn that it cites has a line, unless the user had it forgotten."""
        is_supported = set(note.item.turns) <= {seq for line, _ in lines for seq in line.item.turns}
        return not is_supported or mask_echoes(note.text, memory.masks) != note.text

    gone = [
        note.id for note, consolidated in stored if note.id not in wanted and (not consolidated or is_outdated(note))
    ]
    user_notes.remove(connection, session.pk, gone)
    for note in wanted.values():
        if all(note != each.note for each in stored):
            user_notes.put(connection, session, note)
