"""The audit job: holds the memory against the raw turns, one span at a time, and repairs what has drifted."""

from collections.abc import Sequence

from sqlalchemy import Connection

from foldline_core.memory.findings import Finding
from foldline_core.memory.snapshot import LOCAL, Memory
from foldline_core.passages import standing
from foldline_core.store import audits, sessions, topics, turns, versions
from foldline_core.store.audits import Audit
from foldline_core.store.sessions import OvertakenError, Session
from foldline_core.turns import Turn
from foldline_worker import economy, schedule
from foldline_worker.audit.claims import check_claims
from foldline_worker.audit.quotations import check_quotations
from foldline_worker.audit.repair import repair
from foldline_worker.jobs.corrections import corrections
from foldline_worker.jobs.publishing import Change, publish
from foldline_worker.jobs.record import STEP_TURNS, read_on
from foldline_worker.jobs.spans import LOCAL_STEP_TOKENS, LOCAL_STEP_TURNS, next_span
from foldline_worker.jobs.spending import open_models, settle_spend
from foldline_worker.models.chunks import turn_tokens
from foldline_worker.models.drift import find_drift
from foldline_worker.models.ladder import STRONG_ONLY, Models
from foldline_worker.runner import DONE, MORE, Next, Work
from foldline_worker.summarizers.facts import still_true


def step(work: Work) -> Next:
    """The local audit keeps pace with `audit_rounds`. The strong tier's follows in batches, with its own line."""
    session = work.session
    if session.held:
        return DONE
    with work.connect() as connection:
        models = open_models(connection, work, "strong")
        compared = audits.compared_through(connection, session) if work.settings.tier("strong") else 0
        by_model = models.offered and _model_is_due(connection, session, compared)
        by_code = schedule.audit_is_due(connection, session, session.audited_through)
        memory = versions.memory(connection, session.pk, session.version) if by_model or by_code else Memory()

    if by_model and models.ready(STRONG_ONLY) and _audit_by_model(work, models, memory, compared):
        return MORE
    if by_code:
        raw = _load(work, session.audited_through + 1, session.through_seq, LOCAL_STEP_TURNS, LOCAL_STEP_TOKENS)
        _conclude(work, models, raw, _check(work, memory, raw), LOCAL, compared)
        if raw[-1].seq < session.through_seq:
            return MORE
    if by_model:
        return Next(again_in=schedule.retry_pause(session))
    line = compared if models.offered else session.through_seq if by_code else session.audited_through
    return Next(again_in=schedule.QUIET - schedule.idle(session)) if line < session.through_seq else DONE


def _check(work: Work, memory: Memory, raw: Sequence[Turn]) -> list[Finding]:
    if not raw:
        return []
    findings = [*check_quotations(memory, raw, work.brief), *check_claims(memory, raw, work.brief)]
    return sorted(findings, key=lambda finding: finding.seq)


def _model_is_due(connection: Connection, session: Session, compared: int) -> bool:
    if schedule.audit_is_forced(session, compared):
        return True
    topic_has_ended = topics.open_at(connection, session.pk, session.through_seq) > compared + 1
    is_due = topic_has_ended or schedule.audit_is_due(connection, session, compared)
    tokens = schedule.extent(connection, session, compared, session.through_seq).tokens
    return is_due and economy.batch_pays(tokens, "strong", session.policy)


def _load(work: Work, first: int, last: int, most_turns: int, most_tokens: int) -> list[Turn]:
    with work.connect() as connection:
        span = next_span(connection, work.session, first, last, most_turns=most_turns, most_tokens=most_tokens)
        raw = turns.load(connection, work.session, span)
    if not raw:
        raise OvertakenError
    return raw


def _audit_by_model(work: Work, models: Models, memory: Memory, compared: int) -> bool:
    """False if the model has to be asked again later."""
    session = work.session
    try:
        raw = _load(work, compared + 1, session.through_seq, STEP_TURNS, turn_tokens(models.window(STRONG_ONLY)))
        reached = read_on(work, models, memory, raw[-1].seq)
        if models.outage or models.capped:
            return False
        if not (raw := [turn for turn in raw if turn.seq <= reached]):
            return True
        with work.connect() as connection:
            read = standing(audits.passages_over(connection, session.pk, raw[0].seq, raw[-1].seq))
            record = still_true(
                (n for n in read if compared < n.seq <= raw[-1].seq), corrections(connection, session.pk)
            )
        findings = _check(work, memory, [turn for turn in raw if turn.seq > session.audited_through])
        drift = find_drift(models, repair(memory, findings), record, raw) if record else None
        if models.outage or models.capped:
            return False
    finally:
        settle_spend(work, models)
    author = LOCAL if drift is None else record[0].author
    _conclude(work, models, raw, [*findings, *(drift or ())], author, raw[-1].seq)
    return True


def _conclude(
    work: Work, models: Models, raw: Sequence[Turn], findings: Sequence[Finding], author: str, compared: int
) -> None:
    session, first, last = work.session, raw[0].seq, raw[-1].seq

    def change(memory: Memory) -> Change | None:
        if not any(finding.serious for finding in findings):
            return None
        learned = [finding.add_fact for finding in findings if finding.add_fact]
        retracted = [finding.remove_fact for finding in findings if finding.remove_fact]
        return Change("repair", repair(memory, findings), author, learned, retracted)

    def record(connection: Connection, now: Session, version: int) -> None:
        if now.audited_through != session.audited_through:
            raise OvertakenError
        spent = models.input_tokens, models.output_tokens
        audits.add(connection, now.pk, Audit(first, last, session.version, version, author, compared, *spent, findings))
        sessions.change(connection, now.pk, audited_through=max(now.audited_through, last))
        if compared == last:
            work.owe(connection, "archive")

    publish(work, models, change, record)
