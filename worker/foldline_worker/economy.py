"""Whether a model is worth calling now. The budget forces a fold; prices only decide how much is done at a time."""

from sqlalchemy import Connection

from foldline_core.policy import Policy
from foldline_core.savings import TierSpend
from foldline_core.settings import Settings, TierName
from foldline_core.store import usage
from foldline_core.store.sessions import Session
from foldline_worker.brief import Brief
from foldline_worker.schedule import Backlog, backlog, extent, is_due, may_be_due

DEADLINE_SHARES = {"interactive": 0.6, "normal": 0.8, "critical": 0.9}
"""Of the budget: how full a context may get before the work that was put off is done."""
MEMORY_SHARE = 0.33
"""Of the free room: about what the memory takes in a new fold."""

OVERHEAD_TOKENS: dict[TierName, int] = {"fast": 1_300, "strong": 1_500}
"""What a fold or an audit sends besides the turns: instructions, schemas and earlier notes."""
LARGEST_BATCH_TOKENS = 6_000

INPUT_PER_POSTED_TOKEN = 2.4
"""The most that each tier may read, so that both together stay under five times the history."""
LEAST_INPUT_TOKENS = 20_000


def fold_is_owed(connection: Connection, session: Session, brief: Brief, settings: Settings) -> bool:
    """Whether new turns should wake the fold job."""
    if not may_be_due(connection, session, brief):
        return False
    waiting = backlog(connection, session, brief)
    return is_due(waiting, session, brief) and (not settings.tier("strong") or fold_pays(connection, session, waiting))


def fold_pays(connection: Connection, session: Session, waiting: Backlog) -> bool:
    """Of a fold whose triggers have fired. While the whole history fits, a summary is not served and saves nothing."""
    policy = session.policy
    if waiting.compacted or not policy.economize or not (policy.prices.fast_input or policy.prices.fast_output):
        return True
    room = min(policy.room(), usage.smallest_room(connection, session.pk) or policy.room())
    prompt, deadline = policy.room() - waiting.free_room, DEADLINE_SHARES[policy.urgency]
    if prompt + extent(connection, session, session.prompt_turns, session.last_seq).tokens < deadline * room:
        return False
    unfolded = extent(connection, session, session.through_seq, session.last_seq).tokens
    is_pressing = not session.version or unfolded >= (deadline - MEMORY_SHARE) * (room - prompt)
    return is_pressing or batch_pays(waiting.tokens, "fast", policy)


def batch_pays(tokens: int, tier: TierName, policy: Policy) -> bool:
    """Whether a call's fixed cost is won back by one cached read that leaves these turns out."""
    prices = policy.prices
    cost = OVERHEAD_TOKENS[tier] * (prices.fast_input if tier == "fast" else prices.strong_input)
    saving = tokens * prices.agent_input * prices.cache_read
    return not policy.economize or cost <= saving or tokens >= LARGEST_BATCH_TOKENS


def is_overspent(connection: Connection, session: Session, tier: TierName) -> bool:
    """A small budget forces many small calls, each mostly overhead. The local tier takes those beyond this limit."""
    if not session.policy.economize or session.compact_through == session.last_seq:
        return False
    spent = usage.spend_totals(connection, [session.pk])[session.pk].get(tier, TierSpend())
    return spent.input_tokens >= max(LEAST_INPUT_TOKENS, INPUT_PER_POSTED_TOKEN * session.total_tokens)
