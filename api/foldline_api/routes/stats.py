"""What a session has saved."""

from pydantic import BaseModel, Field

from foldline_api.web.routing import AddressDep, RuntimeDep, session_router
from foldline_core.policy import Prices
from foldline_core.store import sessions, usage
from foldline_core.store.sessions import Session
from foldline_core.usage.savings import Comparison, Readings, TierSpend, compare, tier_cost

router = session_router("stats")


class SpendOut(BaseModel):
    calls: int
    failures: int
    input_tokens: int
    output_tokens: int
    cost: float


class SavingOut(BaseModel):
    full_history: float = Field(description="The cost of sending the whole history at every read.")
    foldline: float = Field(description="The cost of the contexts served, and of the models that made them.")
    net_saving: float
    share: float = Field(description="The net saving as a part of `full_history`. Below 0, compression did not pay.")


class StatsOut(BaseModel):
    turns: int
    tokens_posted: int
    reads: int
    tokens_served: int
    tokens_served_cacheable: int = Field(description="Those in a prefix that the read before had too.")
    tokens_full_history: int = Field(description="What the same reads would have taken uncompressed.")
    model_spend: dict[str, SpendOut]
    without_cache: SavingOut
    with_cache: SavingOut
    prices: Prices


def _saving(costs: Comparison) -> SavingOut:
    net = costs.full_history - costs.foldline
    return SavingOut(**costs._asdict(), net_saving=net, share=net / costs.full_history if costs.full_history else 0)


def stats_of(session: Session, readings: Readings, spend: dict[str, TierSpend]) -> StatsOut:
    prices = session.policy.prices
    tiers = {tier: spend.get(tier, TierSpend()) for tier in ("fast", "strong")}
    return StatsOut(
        turns=session.last_seq,
        tokens_posted=session.total_tokens,
        reads=readings.reads,
        tokens_served=readings.served,
        tokens_served_cacheable=readings.served_cached,
        tokens_full_history=readings.full,
        model_spend={tier: SpendOut(**s._asdict(), cost=tier_cost(tier, s, prices)) for tier, s in tiers.items()},
        without_cache=_saving(compare(readings, spend, prices, cached=False)),
        with_cache=_saving(compare(readings, spend, prices, cached=True)),
        prices=prices,
    )


@router.get("/stats")
def get_stats(runtime: RuntimeDep, address: AddressDep) -> StatsOut:
    """The net saving after model spend, at the prices in the session's policy."""
    runtime.reads.flush()
    with runtime.engine.connect() as connection:
        session = sessions.get(connection, address)
        pk = session.pk
        return stats_of(session, usage.read_totals(connection, [pk])[pk], usage.spend_totals(connection, [pk])[pk])
