"""The strong tier's audit: a model checks the fast tier's notes against their turns, and titles each topic.

The structs' fields are the JSON that `llm/prompts/audit.md` asks for, and that file explains them.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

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

# These limits were set by hand. The strong tier is the expensive one, so its prompts and answers are kept small.
EARLIER_TOKENS = 250
"""The room for notes from before the span, which its turns may have overturned."""
RELATED_OVERLAP = 0.4
"""The share of terms that such a note must have in common with the span to be shown."""
ANSWER_TOKENS = 300
ENTRY_ANSWER_TOKENS = 30
"""The answer may take `ANSWER_TOKENS`, plus this much for each claim and each possible topic."""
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
    """The shape that the server is asked for."""

    faults: list[_Fault]
    missing: list[_Missing]
    parts: list[_Part]


class _Items(Struct):
    """The looser shape in which an answer is parsed, so that a malformed item can be dropped by itself."""

    faults: list[Any]
    missing: list[Any] = []
    parts: list[Any] = []


@dataclass
class Verdict:
    """The result of an audit by a model."""

    author: str = LOCAL
    findings: list[Finding] = field(default_factory=list)
    titles: dict[int, str] = field(default_factory=dict)
    """The title for each turn at which a topic may start."""
    is_new: dict[int, bool] = field(default_factory=dict)
    """For each such turn, whether the model thinks that a new topic really starts there."""


@dataclass(frozen=True)
class Case:
    """The input of one audit, which covers the turns in `span`."""

    claims: Sequence[Entry]
    """The notes and facts to check."""
    span: range
    turns: Sequence[Turn]
    """The span's turns, and any earlier ones that the claims cite."""
    starts: Collection[int]
    """The turns at which a topic may start."""


def claims_in(memory: Memory, span: range) -> list[Entry]:
    """Return the notes and facts that a model wrote on reading the turns in `span`."""
    written = (entry for entry in entries.entries_of(memory) if not isinstance(entry, Pin) and entry.author != LOCAL)
    return [entry for entry in written if entries.written_at(entry) in span]


def audit_notes(models: Models, memory: Memory, case: Case, brief: Brief) -> Verdict | None:
    """Have the strong tier audit the case, in halves if it does not fit the model's window.

    Return None if there is nothing to check, or if the model gave no usable answer.
    """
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
    verdicts = [verdict for half in halves if half.claims and (verdict := audit_notes(models, memory, half, brief))]
    if not verdicts:
        return None
    merged, *others = verdicts
    for other in others:
        merged.findings += other.findings
        merged.titles |= other.titles
        merged.is_new |= other.is_new
    return merged


def _ask(models: Models, memory: Memory, case: Case, brief: Brief) -> Verdict | None:
    """Audit the case in one prompt. Raise TooLongError if it does not fit."""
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
    # The entries count as input, so that a correction may keep the values of the entry that it corrects.
    sources = Sources(lines, [*session, *map(wording, shown)])
    starts = sorted({line.seq for line in lines if line.seq in case.starts and line.seq in case.span})
    prompt = build(
        "audit",
        instructions("audit"),
        schema_of(_Answer),
        ANSWER_TOKENS + ENTRY_ANSWER_TOKENS * (len(case.claims) + len(starts)),
        session=session,
        turns=show(lines, {seq: f"Part {number}" for number, seq in enumerate(starts, 1)}),
        notes=[_show(number, entry, sources, is_earlier=entry in earlier) for number, entry in enumerate(shown, 1)],
    )

    def accept(text: str, author: str) -> Verdict:
        items, verdict = parse(text, _Items), Verdict(author)
        faults = {fault.entry: fault for item in items.faults if (fault := item_of(item, _Fault))}
        for number, fault in faults.items():
            if 0 < number <= len(shown) and sources.of([fault.turn]):
                wrong = shown[number - 1]
                verdict.findings += _findings_for(fault, wrong, sources, author, is_earlier=wrong in earlier)
        for missing in filter(None, (item_of(item, _Missing) for item in items.missing[:MOST_MISSING])):
            proposal = ProposedNote(missing.section, turns=[missing.turn], text=missing.text, weight=3)
            if note := _checked_or_none(proposal, (), sources, author):
                lost = f"{in_quotes(note.text)} was lost."
                verdict.findings.append(Finding("missing", serious=True, text=lost, seq=note.seq, add_note=note))
        for part in filter(None, (item_of(item, _Part) for item in items.parts)):
            if 0 < part.part <= len(starts):
                seq, title = starts[part.part - 1], from_data(part.title)
                verdict.is_new[seq] = part.is_new
                if len(title) <= TITLE_CHARS and not sources.fault(title, [seq]):
                    verdict.titles[seq] = title
        return verdict

    return models.ask(STRONG_ONLY, prompt, accept)


def _related(memory: Memory, case: Case, lines: Sequence[Line]) -> list[Entry]:
    """Return entries from before the span that its turns may have overturned, though the fast tier kept them."""
    said = [*(line.terms for line in lines if line.by_principal), *(key_terms(wording(c)) for c in case.claims)]
    related = [
        note
        for note in claims_in(memory, range(case.span.start))
        if entries.is_pending(note)
        or any(overlap(key_terms(wording(note)), terms) >= RELATED_OVERLAP for terms in said)
    ]
    return entries.best_within([entry for entry in related if entry not in case.claims], EARLIER_TOKENS)


def _show(number: int, entry: Entry, sources: Sources, *, is_earlier: bool) -> str:
    """Return the entry as a line of the prompt, marked if it is from before the span or if code doubts it."""
    line = entries.show_entry(number, entry)
    if is_earlier:
        return f"{line} [earlier]"
    doubt = sources.doubt(wording(entry), turns_of(entry))
    return f"{line} [doubt: {doubt}]" if doubt else line


def _findings_for(fault: _Fault, wrong: Entry, sources: Sources, author: str, *, is_earlier: bool) -> Iterator[Finding]:
    """Yield the finding for a fault that the model reported, unless the report cannot be right."""
    # The model did not see an earlier entry's own turns, so only a later turn can count against that entry.
    if is_earlier and not (fault.turn > wrong.seq and may_overrule([fault.turn], wrong, sources)):
        return
    note = wrong if isinstance(wrong, Note) else None
    fact = wrong if isinstance(wrong, Fact) else None
    section = note.section if note else "background"
    proposal = ProposedNote(section, turns=[*turns_of(wrong), fault.turn], text=fault.correction)
    right = _checked_or_none(proposal, [wrong], sources, author)
    if right and right.text == wording(wrong):
        return
    quoted = in_quotes(wording(wrong))
    kind: Literal["contradicted", "unsupported"] = "contradicted"
    if right:
        text = f"{quoted} is contradicted by turn {fault.turn}: {in_quotes(right.text)}."
    elif fault.correction.strip():
        text = f"{quoted} is contradicted by turn {fault.turn}. Its correction failed the checks."
    else:
        kind, text = "unsupported", f"Turn {fault.turn} does not support {quoted}."
    yield Finding(kind, serious=True, text=text, seq=wrong.seq, remove_note=note, remove_fact=fact, add_note=right)


def _checked_or_none(proposal: ProposedNote, replaced: Sequence[Entry], sources: Sources, author: str) -> Note | None:
    """Apply the fast tier's checks to the auditor's note, and return None if it fails.

    A correction takes its `written` turn from the entry that it replaces, so that it is not audited again.
    """
    try:
        note = checked_note(proposal, replaced, shown=replaced, sources=sources, author=author)
    except ItemError:
        return None
    return msgspec.structs.replace(note, written=max(map(entries.written_at, replaced), default=0))
