"""Choosing how many turns one step takes on."""

from sqlalchemy import Connection

from foldline_core.store import turns
from foldline_core.store.sessions import Session

LOCAL_STEP_TURNS = 500
LOCAL_STEP_TOKENS = 30_000


def next_span(
    connection: Connection,
    session: Session,
    first: int,
    last: int,
    *,
    most_turns: int,
    most_tokens: int,
    whole_groups: bool = True,
) -> range:
    """Return as many whole groups from `first` towards `last` as the limits allow, and at least one.

    Without `whole_groups`, a group that is over the limits by itself is split between its turns.
    """
    end, tokens = first - 1, 0
    for turn in turns.outline(connection, session.pk, first, min(last, first + most_turns)):
        tokens += turn.tokens
        if turn.opens and turn.seq > first:
            end = turn.seq - 1
        if tokens > most_tokens or turn.seq == first + most_turns:
            break
    else:
        return range(first, last + 1)
    if end < first and not whole_groups:
        end = max(first, turn.seq - 1)
    elif end < first:
        end = min(last, (turns.next_opening(connection, session.pk, first) or last + 1) - 1)
    return range(first, end + 1)
