"""Decides whether a model is worth calling now.

Quotations are free and keep up, so a model can wait for a large span.
"""

from sqlalchemy import Connection

from foldline_core.language.tokens import counter
from foldline_core.memory.snapshot import Memory
from foldline_core.policy import Policy
from foldline_core.store import usage
from foldline_core.store.sessions import Session
from foldline_worker.scheduling.triggers import extent, prompt_tokens
from foldline_worker.summarizers.model.entries import entries_of, tokens_of

DEADLINE_SHARES = {"interactive": 0.6, "normal": 0.8, "critical": 0.9}
"""By urgency, the share of the budget that the history must fill before a model is first called."""
MEMORY_SHARE = 0.33
"""About the share of the room, less the system prompt, that the memory takes in a new fold."""

# The measured size of the instructions and schemas that each tier's call sends besides the turns and the memory.
FAST_OVERHEAD_TOKENS = 1_000
STRONG_OVERHEAD_TOKENS = 550
READ_PER_TURN_TOKEN = 1.55
"""The tokens that both tiers read for each token of a span: the fast tier reads all of it, and the strong tier part."""
LARGEST_BATCH_TOKENS = 6_000
INPUT_PER_POSTED_TOKEN = 2.45
"""The most that both tiers may read for each posted token. It keeps them under 2.5, allowing for estimation error."""


def reading_pays(connection: Connection, session: Session, memory: Memory, unread: range) -> bool:
    """Return whether a model should read these already summarized turns now."""
    policy = session.policy
    if not policy.economize or session.compact_through >= unread.start:
        return True
    if not (policy.prices.fast_input or policy.prices.fast_output):
        return True
    room = min(policy.room(), usage.smallest_room(connection, session.pk) or policy.room())
    prompt, deadline = prompt_tokens(connection, session), DEADLINE_SHARES[policy.urgency]
    # While the whole history fits, no memory is served.
    if prompt + extent(connection, session, session.prompt_turns, session.last_seq).tokens < deadline * room:
        return False
    tokens = extent(connection, session, max(unread.start - 1, session.prompt_turns), unread.stop - 1).tokens
    is_pressing = tokens >= (deadline - MEMORY_SHARE) * (room - prompt)
    return (is_pressing or _batch_pays(tokens, policy)) and _is_affordable(connection, session, memory, tokens)


def _batch_pays(tokens: int, policy: Policy) -> bool:
    """Return whether one cached read without these turns saves the calls' fixed cost, or the batch is large anyway."""
    prices = policy.prices
    cost = FAST_OVERHEAD_TOKENS * prices.fast_input + STRONG_OVERHEAD_TOKENS * prices.strong_input
    return cost <= tokens * prices.agent_input * prices.cache_read or tokens >= LARGEST_BATCH_TOKENS


def _is_affordable(connection: Connection, session: Session, memory: Memory, tokens: int) -> bool:
    """Return whether this call would keep the session's model input within `INPUT_PER_POSTED_TOKEN`."""
    spent = sum(tier.input_tokens for tier in usage.spend_totals(connection, [session.pk])[session.pk].values())
    shown = tokens_of(entries_of(memory)) + (counter()(memory.goal.text) if memory.goal and spent else 0)
    expected = FAST_OVERHEAD_TOKENS + STRONG_OVERHEAD_TOKENS + shown + READ_PER_TURN_TOKEN * tokens
    return spent + expected <= INPUT_PER_POSTED_TOKEN * session.total_tokens
