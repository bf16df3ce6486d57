"""The strong tier's audit: it reads a model's notes beside the raw turns that they rest on, and names each topic."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
from msgspec import Struct

from foldline_core.language.terms import key_terms, overlap
from foldline_core.memory.findings import Finding
from foldline_core.memory.snapshot import LOCAL, Fact, Memory, Note, Pin, Section
from foldline_core.messages.turns import Turn
from foldline_worker.audit.evidence import evidence_for
from foldline_worker.audit.quotations import in_quotes
from foldline_worker.llm.answers import item_of, parse, schema_of
from foldline_worker.llm.escalation import STRONG_ONLY, Models
from foldline_worker.llm.failures import TooLongError
from foldline_worker.llm.prompts import build, from_data, instructions
from foldline_worker.summarizers.brief import Brief
from foldline_worker.summarizers.masking import masked
from foldline_worker.summarizers.model import entries
from foldline_worker.summarizers.model.entries import Entry, turns_of, wording
from foldline_worker.summarizers.model.notes import ItemError, ProposedNote, checked_note, may_overrule
from foldline_worker.summarizers.model.sources import Sources
from foldline_worker.summarizers.model.transcript import Line, session_lines, show, sizes_for

EARLIER_TOKENS = 250
RELATED_OVERLAP = 0.4
ANSWER_TOKENS = 300
ENTRY_ANSWER_TOKENS = 30
MOST_MISSING = 5
TITLE_CHARS = 100


class _Fault(Struct):
    entry: int
    turn: int
    correction: str = ""


class _Missing(Struct):
    section: Section
    turn: int
    text: str


class _Part(Struct):
    part: int
    title: str = ""
    is_new: bool = True


class _Answer(Struct):
    faults: list[_Fault]
    missing: list[_Missing]
    parts: list[_Part]


class _Items(Struct):
    faults: list[Any]
    missing: list[Any] = []
    parts: list[Any] = []


@dataclass
class Verdict:
    author: str = LOCAL
    findings: list[Finding] = field(default_factory=list)
    titles: dict[int, str] = field(default_factory=dict)
    is_new: dict[int, bool] = field(default_factory=dict)
    """By the turn at which a topic may start, as `titles` is."""


@dataclass(frozen=True)
class Case:
    claims: Sequence[Entry]
    """What a model wrote of the span."""
    span: range
    turns: Sequence[Turn]
    """Those of the span, and any others that the claims rest on."""
    starts: Collection[int]


def claims_in(memory: Memory, span: range) -> list[Entry]:
    written = (entry for entry in entries.entries_of(memory) if not isinstance(entry, Pin) and entry.author != LOCAL)
    return [entry for entry in written if entries.written_at(entry) in span]


def audit_notes(models: Models, memory: Memory, case: Case, brief: Brief) -> Verdict | None:
    """None if there is nothing to check, or the model gave nothing usable. A case that is too long is halved."""
    try:
        return _ask(models, memory, case, brief)
    except TooLongError:
        if len(case.span) == 1:
            return None
    middle = case.span[len(case.span) // 2]
    halves = (
        replace(case, claims=[c for c in case.claims if c.seq < middle], span=range(case.span.start, middle)),
        replace(case, claims=[c for c in case.claims if c.seq >= middle], span=range(middle, case.span.stop)),
    )
    found = [verdict for half in halves if half.claims and (verdict := audit_notes(models, memory, half, brief))]
    for other in found[1:]:
        found[0].findings += other.findings
        found[0].titles |= other.titles
        found[0].is_new |= other.is_new
    return found[0] if found else None


def _ask(models: Models, memory: Memory, case: Case, brief: Brief) -> Verdict | None:
    cited = {seq for claim in case.claims for seq in turns_of(claim)}
    turns = masked([turn for turn in case.turns if turn.seq in case.span or turn.seq in cited], memory)[0]
    lines = list(evidence_for(case.claims, turns, sizes_for(models.window(STRONG_ONLY))))
    if not lines:
        return None
    earlier = _related(memory, case, lines)
    shown = [*earlier, *case.claims]
    if not shown:
        return None
    session = session_lines(brief)
    # A claim is no evidence for itself, but a correction may keep any of its values.
    sources = Sources(lines, [*session, *map(wording, shown)])
    starts = sorted({line.seq for line in lines if line.seq in case.starts and line.seq in case.span})
    prompt = build(
        "audit",
        instructions("audit"),
        schema_of(_Answer),
        ANSWER_TOKENS + ENTRY_ANSWER_TOKENS * (len(case.claims) + len(starts)),
        session=session,
        turns=show(lines, {seq: f"Part {number}" for number, seq in enumerate(starts, 1)}),
        notes=[_shown(number, entry, entry in earlier, sources) for number, entry in enumerate(shown, 1)],
    )

    def accept(text: str, author: str) -> Verdict:
        items, verdict = parse(text, _Items), Verdict(author)
        faults = {fault.entry: fault for item in items.faults if (fault := item_of(item, _Fault))}
        for number, fault in faults.items():
            if 0 < number <= len(shown) and sources.of([fault.turn]):
                verdict.findings += _fault(fault, shown[number - 1], shown[number - 1] in earlier, sources, author)
        for missing in filter(None, (item_of(item, _Missing) for item in items.missing[:MOST_MISSING])):
            if note := _note(ProposedNote(missing.section, [missing.turn], missing.text, 3), (), sources, author):
                verdict.findings.append(
                    Finding("missing", True, f"{in_quotes(note.text)} was lost.", note.seq, add_note=note)
                )
        for part in filter(None, (item_of(item, _Part) for item in items.parts)):
            if 0 < part.part <= len(starts):
                seq, title = starts[part.part - 1], from_data(part.title)
                verdict.is_new[seq] = part.is_new
                if len(title) <= TITLE_CHARS and not sources.fault(title, [seq]):
                    verdict.titles[seq] = title
        return verdict

    return models.ask(STRONG_ONLY, prompt, accept)


def _related(memory: Memory, case: Case, lines: Sequence[Line]) -> list[Entry]:
    """Earlier notes that these turns may have overturned, though the fast tier let them stand."""
    said = [*(line.terms for line in lines if line.by_principal), *(key_terms(wording(c)) for c in case.claims)]
    related = [
        note
        for note in claims_in(memory, range(case.span.start))
        if entries.is_pending(note)
        or any(overlap(key_terms(wording(note)), terms) >= RELATED_OVERLAP for terms in said)
    ]
    return entries.best_within([entry for entry in related if entry not in case.claims], EARLIER_TOKENS)


def _shown(number: int, entry: Entry, is_earlier: bool, sources: Sources) -> str:
    doubt = "" if is_earlier else sources.doubt(wording(entry), turns_of(entry))
    remark = " [earlier]" if is_earlier else f" [doubt: {doubt}]" * bool(doubt)
    return entries.show_entry(number, entry) + remark


def _fault(fault: _Fault, wrong: Entry, is_earlier: bool, sources: Sources, author: str) -> Iterator[Finding]:
    """An earlier entry's own turns were not shown, so only a later turn counts against it."""
    if is_earlier and not (fault.turn > wrong.seq and may_overrule([fault.turn], wrong, sources)):
        return
    note, fact = (wrong if isinstance(wrong, Note) else None), (wrong if isinstance(wrong, Fact) else None)
    proposal = ProposedNote(note.section if note else "background", [*turns_of(wrong), fault.turn], fault.correction)
    right = _note(proposal, [wrong], sources, author)
    if right and right.text == wording(wrong):
        return
    if right:
        text = f"{in_quotes(wording(wrong))} is contradicted by turn {fault.turn}: {in_quotes(right.text)}."
        yield Finding("contradicted", True, text, wrong.seq, note, fact, add_note=right)
    elif fault.correction.strip():
        text = f"{in_quotes(wording(wrong))} is contradicted by turn {fault.turn}. Its correction failed the checks."
        yield Finding("contradicted", True, text, wrong.seq, note, fact)
    else:
        text = f"Turn {fault.turn} does not support {in_quotes(wording(wrong))}."
        yield Finding("unsupported", True, text, wrong.seq, note, fact)


def _note(proposal: ProposedNote, olds: Sequence[Entry], sources: Sources, author: str) -> Note | None:
    try:
        note = checked_note(proposal, olds, olds, sources, author)
    except ItemError:
        return None
    return msgspec.structs.replace(note, written=max(map(entries.written_at, olds), default=0))
