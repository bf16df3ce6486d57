"""The audit job, which checks the memory against the original turns, one span at a time, and repairs what is wrong."""

from collections.abc import Sequence
from itertools import pairwise

from sqlalchemy import Connection

from foldline_core.memory.audited_spans import AuditedSpan
from foldline_core.memory.snapshot import Memory
from foldline_core.messages.turns import Turn
from foldline_core.runtime.job_kinds import JobKind
from foldline_core.store import audits, sessions, topics, turns, versions
from foldline_core.store.audits import Audit
from foldline_core.store.sessions import OvertakenError, Session
from foldline_worker.audit.by_model import Case, Verdict, audit_notes, claims_in
from foldline_worker.audit.quotations import check_quotations
from foldline_worker.audit.repair import repair
from foldline_worker.jobs import archive
from foldline_worker.llm.escalation import STRONG_ONLY, Models
from foldline_worker.runtime.publishing import Change, publish
from foldline_worker.runtime.runner import DONE, MORE, Next, Work
from foldline_worker.runtime.spending import open_models, settle_spend
from foldline_worker.scheduling import triggers
from foldline_worker.scheduling.spans import LOCAL_STEP_TOKENS, LOCAL_STEP_TURNS, next_span
from foldline_worker.summarizers.model.entries import turns_of
from foldline_worker.topics.endings import open_from, open_starts


def step(work: Work) -> Next:
    """Audit the next span. Code audits every `audit_rounds`, and the strong tier whenever there are new notes."""
    session = work.session
    if session.held:
        return DONE
    with work.connect() as connection:
        models = open_models(connection, work)
        compared = audits.compared_through(connection, session) if models.offered else 0
        by_code = triggers.audit_is_due(connection, session, session.audited_through)
        memory = versions.memory(connection, session.pk, session.version) if models.offered or by_code else Memory()
    by_model = models.offered and compared < memory.read_through

    if by_model and models.ready(STRONG_ONLY) and _audit_by_model(work, models, memory, compared):
        return MORE
    if by_code:
        raw = _load(work, session.audited_through + 1, session.through_seq)
        _conclude(work, models, memory, raw, Verdict(), compared)
        if raw[-1].seq < session.through_seq:
            return MORE
    if by_model:
        return Next(again_in=triggers.retry_pause(session))
    is_behind = not by_code and session.audited_through < session.through_seq
    return Next(again_in=triggers.QUIET - triggers.idle(session)) if is_behind else DONE


def _load(work: Work, first: int, last: int) -> list[Turn]:
    with work.connect() as connection:
        span = next_span(
            connection, work.session, first, last, most_turns=LOCAL_STEP_TURNS, most_tokens=LOCAL_STEP_TOKENS
        )
        raw = turns.load(connection, work.session, span)
    if not raw:
        raise OvertakenError
    return raw


def _audit_by_model(work: Work, models: Models, memory: Memory, compared: int) -> bool:
    """Have the strong tier audit the next span, and return False if it must be asked again later.

    No call is made if there are no notes to check.
    """
    session, raw = work.session, _load(work, compared + 1, memory.read_through)
    span, verdict = range(raw[0].seq, raw[-1].seq + 1), None
    if claims_in(memory, range(span.stop)):
        claims = claims_in(memory, span)
        with work.connect() as connection:
            cited = turns.load(connection, session, {seq for c in claims for seq in turns_of(c) if seq < span.start})
            starts = topics.since(connection, session.pk, span.start, limit=len(span), with_doubts=True)
        firsts = {max(start.first, session.prompt_turns + 1) for start in starts}
        verdict = audit_notes(models, memory, Case(claims, span, [*cited, *raw], firsts), work.brief)
        settle_spend(work, models)
        if models.outage or models.capped:
            return False
    _conclude(work, models, memory, raw, verdict or Verdict(), raw[-1].seq)
    return True


def _conclude(work: Work, models: Models, seen: Memory, raw: Sequence[Turn], verdict: Verdict, compared: int) -> None:
    """Add code's own findings to the verdict, publish a repair if there are any, and store the audit."""
    session, first, last = work.session, raw[0].seq, raw[-1].seq
    unchecked = [turn for turn in raw if turn.seq > session.audited_through]
    findings = [*(check_quotations(seen, unchecked, work.brief) if unchecked else ()), *verdict.findings]
    findings.sort(key=lambda finding: finding.seq)

    def change(memory: Memory) -> Change | None:
        retracted = [finding.remove_fact for finding in findings if finding.remove_fact]
        return Change("repair", repair(memory, findings), verdict.author, retracted=retracted) if findings else None

    def store_audit(connection: Connection, now: Session, version: int) -> None:
        if now.audited_through != session.audited_through:
            raise OvertakenError
        audit = Audit(
            from_seq=first,
            through_seq=last,
            version=session.version,
            repair=version,
            author=verdict.author,
            compared_through=compared,
            input_tokens=models.input_tokens,
            output_tokens=models.output_tokens,
            findings=findings,
        )
        audits.add(connection, now.pk, audit)
        now = sessions.change(connection, now.pk, audited_through=max(now.audited_through, last))
        if compared == last:
            _settle_topics(connection, now, range(first, last + 1), verdict)
            if archive.has_work(connection, now):
                work.owe(connection, JobKind.ARCHIVE)

    publish(work, models, change, store_audit)


def _settle_topics(connection: Connection, now: Session, span: range, verdict: Verdict) -> None:
    """Store the model's titles and its verdicts on doubtful shifts. Where it gave none, the detector's stands."""
    head = versions.memory(connection, now.pk, now.held or now.version)
    for start in open_starts(connection, now.pk, head):
        if start.doubtful and open_from(head) < start.first < span.stop:
            topics.settle(connection, now.pk, start.first, starts=verdict.is_new.get(start.first, start.starts))
    edges = sorted({span.start, *(seq for seq in verdict.titles if seq in span), span.stop})
    titled = [
        AuditedSpan(first, end - 1, verdict.titles.get(first, ""), author=verdict.author)
        for first, end in pairwise(edges)
    ]
    audits.put_spans(connection, now.pk, titled)
