"""The models that a step may use, and the account of what it spent on them."""

from sqlalchemy import Connection

from foldline_core.store import sessions, usage
from foldline_worker.llm.escalation import CAP_REACHED, Models
from foldline_worker.runtime.runner import Work


def open_models(connection: Connection, work: Work) -> Models:
    settings, session = work.settings, work.session
    if settings.tier("strong") is None:
        return Models(settings, allowed=False)
    cap = settings.daily_token_cap
    return Models(settings, allowance=None if cap is None else cap - usage.tokens_today(connection, session.tenant))


def settle_spend(work: Work, models: Models) -> None:
    """Store the step's spend and any failure. This commits by itself, since calls cost even if nothing is published."""
    if not (models.spent or models.failure):
        return
    # A success clears only its own tier's failure.
    recovered = {CAP_REACHED.source, *(spend.tier for spend in models.spent)}
    with work.connect() as connection:
        now = sessions.by_pk(connection, work.session.pk)
        if now and (models.failure or now.error_source in recovered):
            sessions.set_failure(connection, now.pk, models.failure)
        usage.add_spend(connection, work.session, models.spent)
