"""Extends the strong tier's record of the raw turns, from which audits and archives are made."""

from foldline_core.memory.snapshot import Memory
from foldline_core.passages import Passage, standing
from foldline_core.store import audits, sessions, topics, turns
from foldline_worker.jobs.spans import next_span
from foldline_worker.models.chunks import turn_tokens
from foldline_worker.models.ladder import STRONG_ONLY, Models
from foldline_worker.models.reading import read_passages
from foldline_worker.runner import Work

STEP_TURNS = 500
RECALLED_TURNS = 200
"""How far back in its topic a reading is shown the earlier notes."""


def read_on(work: Work, models: Models, memory: Memory, last: int) -> int:
    """Reads at most one window of turns towards `last`, and gives the turn that the record then reaches.

    Turns whose reading was rejected get a passage with no notes, so that they are not paid for again and again.
    """
    session = work.session
    with work.connect() as connection:
        line = audits.read_through(connection, session.pk)
        if line >= last:
            return line
        most_tokens = turn_tokens(models.window(STRONG_ONLY))
        span = next_span(connection, session, line + 1, last, most_turns=STEP_TURNS, most_tokens=most_tokens)
        raw = turns.load(connection, session, span)
        shifts = topics.since(connection, session.pk, span.start + 1, limit=STEP_TURNS, with_doubts=True)
        since = max(topics.open_at(connection, session.pk, span.start), span.start - RECALLED_TURNS)
        earlier = standing(audits.passages_over(connection, session.pk, since, line))
    if not raw:
        raise sessions.OvertakenError
    starts = [span.start, *(shift.first for shift in shifts if shift.first in span)]
    read = read_passages(models, raw, starts, earlier, memory, work.brief)
    if read is None and (models.outage or models.capped):
        return line
    with work.engine.begin() as connection:
        sessions.hold(connection, session, lock=True)
        audits.add_passages(connection, session.pk, read or [Passage(span.start, span.stop - 1)])
        return audits.read_through(connection, session.pk)
