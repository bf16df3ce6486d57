"""Decides when summarizing or an audit is due, and how far it may go."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection

from foldline_core.store import prompts, turns
from foldline_core.store.sessions import Session
from foldline_worker.summarizers.brief import Brief

# These are shares of the room that the system prompt leaves. They were set by hand, low enough that a version is ready
# before a reader needs to fold.
KEEP_SHARE = 0.1
"""The most that the newest rounds may take and still stay out of the memory. A read may serve more of them verbatim."""
TRIGGER_SHARE = 0.08
"""By default, summarizing starts no later than when the waiting turns take this share."""

QUIET = timedelta(minutes=10)
"""After this long with no new turn, the summarized turns are audited, however few they are."""
RETRY_PAUSES = (timedelta(seconds=2), timedelta(minutes=10))


class Backlog(NamedTuple):
    """The turns that are waiting to be summarized: whole groups, up to the rounds that stay verbatim."""

    last: int
    tokens: int
    rounds: int
    free_room: int
    compacted: bool = False
    """Some of them were already waiting when the caller asked to compact."""


class Extent(NamedTuple):
    tokens: int
    rounds: int


def extent(connection: Connection, session: Session, after: int, last: int) -> Extent:
    """Return the size of the turns after `after`, up to and including `last`."""
    if last <= after:
        return Extent(0, 0)
    (start,), (end,) = (turns.outline(connection, session.pk, seq, seq) for seq in (after + 1, last))
    return Extent(end.total_tokens - start.total_tokens + start.tokens, end.round - start.round + 1)


def backlog(connection: Connection, session: Session, brief: Brief) -> Backlog:
    done_through = max(session.through_seq, session.prompt_turns)
    free = _free_room(connection, session, brief)
    first_kept = turns.first_within(
        connection,
        session,
        after=done_through,
        from_round=session.rounds - brief.policy.keep_rounds + 1,
        from_total=session.total_tokens - int(free * KEEP_SHARE),
    )
    last = turns.group_start(connection, session.pk, min(first_kept, session.indexed_through + 1)) - 1
    if last <= done_through:
        return Backlog(session.through_seq, 0, 0, free)
    (start,), (end,), (kept,) = (
        turns.outline(connection, session.pk, seq, seq) for seq in (done_through + 1, last, last + 1)
    )
    tokens, rounds = end.total_tokens - start.total_tokens + start.tokens, kept.round - start.round
    compacted = False
    if session.compact_through > done_through:
        asked = turns.outline(connection, session.pk, session.compact_through, session.compact_through)
        compacted = any(turn.seq == session.last_seq or rounds > session.rounds - turn.round for turn in asked)
    return Backlog(last, tokens, rounds, free, compacted)


def is_due(waiting: Backlog, session: Session, brief: Brief) -> bool:
    if session.held or not waiting.tokens:
        return False
    trigger = _trigger(brief, waiting.free_room)
    return waiting.compacted or waiting.tokens >= trigger.tokens or waiting.rounds >= trigger.rounds


def summary_is_owed(connection: Connection, session: Session, brief: Brief) -> bool:
    """Return whether new turns should wake the summarize job."""
    return _may_be_due(connection, session, brief) and is_due(backlog(connection, session, brief), session, brief)


def _may_be_due(connection: Connection, session: Session, brief: Brief) -> bool:
    """A cheap first check, which is never False when `is_due` is True."""
    done_through = max(session.through_seq, session.prompt_turns)
    if session.held or session.last_seq <= done_through + 1:
        return False
    (start,) = turns.outline(connection, session.pk, done_through + 1, done_through + 1)
    tokens = session.total_tokens - start.total_tokens + start.tokens
    free = _free_room(connection, session, brief)
    trigger = _trigger(brief, free)
    return (
        session.compact_through > done_through
        or tokens >= min(trigger.tokens, int(free * KEEP_SHARE))
        or session.rounds - start.round + 1 >= brief.policy.keep_rounds + trigger.rounds
    )


def prompt_tokens(connection: Connection, session: Session) -> int:
    """Return how much of the room the system prompt takes."""
    return 0 if session.policy.prompt_on_top else prompts.current(connection, session).tokens


def _free_room(connection: Connection, session: Session, brief: Brief) -> int:
    return max(1, brief.policy.room() - prompt_tokens(connection, session))


def _trigger(brief: Brief, free_room: int) -> Extent:
    policy, profile = brief.policy, brief.profile
    tokens = policy.trigger_tokens or min(profile.trigger_tokens, int(free_room * TRIGGER_SHARE))
    return Extent(tokens, policy.trigger_rounds or profile.trigger_rounds)


def idle(session: Session) -> timedelta:
    return datetime.now(UTC) - session.active_at


def retry_pause(session: Session) -> timedelta:
    """Return how long to wait before retrying a model. It grows with idleness, so old sessions do not keep polling."""
    shortest, longest = RETRY_PAUSES
    return max(shortest, min(longest, idle(session) / 4))


def audit_is_forced(session: Session, done_through: int) -> bool:
    """Return whether to audit the turns after `done_through` early, since the caller compacted or has gone quiet."""
    return done_through < session.through_seq and (done_through < session.compact_through or idle(session) >= QUIET)


def audit_is_due(connection: Connection, session: Session, done_through: int) -> bool:
    rounds = extent(connection, session, done_through, session.through_seq).rounds
    return rounds >= session.policy.audit_rounds or audit_is_forced(session, done_through)
