"""When a fold is due, and how far it may go."""

from typing import NamedTuple

from sqlalchemy import Connection

from foldline_core.store import prompts, turns
from foldline_core.store.sessions import Session
from foldline_worker.brief import Brief

# Shares of the free room: what the system prompt leaves of the budget.
KEEP_SHARE = 0.3
"""The most that the newest rounds may take and still stay out of the summary."""
TRIGGER_SHARE = 0.15


class Backlog(NamedTuple):
    """The whole groups between the fold line and the rounds that stay verbatim."""

    last: int
    tokens: int
    rounds: int
    free_room: int
    compacted: bool = False
    """Some of them were already waiting when the caller asked to compact."""


def backlog(connection: Connection, session: Session, brief: Brief) -> Backlog:
    line = max(session.through_seq, session.prompt_turns)
    free = max(1, brief.policy.room() - prompts.current(connection, session).tokens)
    first_kept = turns.first_within(
        connection,
        session,
        after=line,
        from_round=session.rounds - brief.policy.keep_rounds + 1,
        from_total=session.total_tokens - int(free * KEEP_SHARE),
    )
    last = turns.group_start(connection, session.pk, min(first_kept, session.indexed_through + 1)) - 1
    if last <= line:
        return Backlog(session.through_seq, 0, 0, free)
    (start,), (end,), (kept,) = (turns.outline(connection, session.pk, seq, seq) for seq in (line + 1, last, last + 1))
    tokens, rounds = end.total_tokens - start.total_tokens + start.tokens, kept.round - start.round
    asked = (
        turns.outline(connection, session.pk, *[session.compact_through] * 2) if session.compact_through > line else []
    )
    compacted = any(turn.seq == session.last_seq or rounds > session.rounds - turn.round for turn in asked)
    return Backlog(last, tokens, rounds, free, compacted)


def is_due(waiting: Backlog, session: Session, brief: Brief) -> bool:
    if session.held or not waiting.tokens:
        return False
    policy, profile = brief.policy, brief.profile
    most_tokens = policy.trigger_tokens or min(profile.trigger_tokens, int(waiting.free_room * TRIGGER_SHARE))
    return (
        waiting.compacted
        or waiting.tokens >= most_tokens
        or waiting.rounds >= (policy.trigger_rounds or profile.trigger_rounds)
    )
