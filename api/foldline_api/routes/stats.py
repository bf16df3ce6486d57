"""The route that reports a session's token counts, model spend and net saving."""

from pydantic import BaseModel, Field

from foldline_api.web.routing import AddressDep, RuntimeDep, session_router
from foldline_core.policy import Prices
from foldline_core.store import sessions, usage
from foldline_core.store.sessions import Session
from foldline_core.usage.savings import Comparison, Readings, TierSpend, compare, tier_cost

router = session_router("stats")


class SpendOut(BaseModel):
    """What one tier's model was used for in this session."""

    calls: int
    failures: int = Field(description="Calls that gave no answer, or an answer that was rejected.")
    input_tokens: int
    output_tokens: int
    cost: float = Field(description="The cost of these tokens at the policy's prices.")


class SavingOut(BaseModel):
    """The cost of your agent's input with and without Foldline, at the policy's prices."""

    full_history: float = Field(description="The cost of sending the whole history at every read.")
    foldline: float = Field(description="The cost of the contexts that were served, plus Foldline's own model calls.")
    net_saving: float = Field(description="`full_history` minus `foldline`.")
    share: float = Field(
        description="The net saving as a fraction of `full_history`. Below 0, compression did not pay."
    )


class StatsOut(BaseModel):
    """A session's totals. Previews of a context are not counted."""

    turns: int
    tokens_posted: int
    reads: int = Field(description="How many contexts were served.")
    tokens_served: int = Field(description="The total size of those contexts.")
    tokens_served_cacheable: int = Field(
        description="The served tokens that repeated the start of the previous context, and so could come from a "
        "prompt cache."
    )
    tokens_full_history: int = Field(
        description="The total size that the same reads would have had with the whole history."
    )
    model_spend: dict[str, SpendOut] = Field(description="The spend of the `fast` and `strong` tiers.")
    without_cache: SavingOut = Field(description="The saving if your provider has no prompt cache.")
    with_cache: SavingOut = Field(description="The saving if your provider caches every repeated prefix.")
    prices: Prices


def _saving_out(costs: Comparison) -> SavingOut:
    net = costs.full_history - costs.foldline
    return SavingOut(**costs._asdict(), net_saving=net, share=net / costs.full_history if costs.full_history else 0)


def _stats_out(session: Session, readings: Readings, spend: dict[str, TierSpend]) -> StatsOut:
    prices = session.policy.prices
    model_spend = {}
    for tier in ("fast", "strong"):
        spent = spend.get(tier, TierSpend())
        model_spend[tier] = SpendOut(**spent._asdict(), cost=tier_cost(tier, spent, prices))
    return StatsOut(
        turns=session.last_seq,
        tokens_posted=session.total_tokens,
        reads=readings.reads,
        tokens_served=readings.served,
        tokens_served_cacheable=readings.served_cached,
        tokens_full_history=readings.full,
        model_spend=model_spend,
        without_cache=_saving_out(compare(readings, spend, prices, cached=False)),
        with_cache=_saving_out(compare(readings, spend, prices, cached=True)),
        prices=prices,
    )


@router.get("/stats", summary="Get a session's savings")
def get_stats(runtime: RuntimeDep, address: AddressDep) -> StatsOut:
    """Return the tokens posted and served, the model spend, and the net saving at the prices in the policy."""
    runtime.reads.flush()
    with runtime.engine.connect() as connection:
        session = sessions.get(connection, address)
        readings = usage.read_totals(connection, [session.pk])[session.pk]
        spend = usage.spend_totals(connection, [session.pk])[session.pk]
    return _stats_out(session, readings, spend)
