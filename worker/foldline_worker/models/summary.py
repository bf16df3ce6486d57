"""The fast tier's work: the working summary and new turns give the next working summary, and facts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from foldline_core.language.terms import key_terms, overlap
from foldline_core.memory.current import CurrentFacts, slot
from foldline_core.memory.snapshot import LOCAL, Fact, Goal, Memory, Note
from foldline_core.settings import Settings, TierName
from foldline_core.turns import Turn
from foldline_worker.brief import Brief
from foldline_worker.models.answers import parse, schema_of
from foldline_worker.models.checks import Sources
from foldline_worker.models.chunks import NOTES_SHARE, read_in_chunks, turn_tokens
from foldline_worker.models.failures import RejectedError
from foldline_worker.models.ladder import FAST_FIRST, Models
from foldline_worker.models.notes import (
    NOTE_ANSWER_TOKENS,
    Proposal,
    accept_notes,
    best_within,
    check_size,
    note_limit,
    show_notes,
)
from foldline_worker.models.transcript import Line, lines_of, session_lines, show
from foldline_worker.prompts import Prompt, as_data, build, from_data
from foldline_worker.summarizers.masking import masked

SHOWN_NOTES_TOKENS = 600
FEWEST_NOTES = 4
SHOWN_FACTS = 10
MOST_FACTS = 12
FACT_ANSWER_TOKENS = 45
SUBGOAL_ANSWER_TOKENS = 80
LABEL_CHARS = 80
VALUE_CHARS = 300
FINISHING_OVERLAP = 0.5
"""A note that shares more of an action's terms than this reports on that action."""


@dataclass(frozen=True)
class Written:
    notes: tuple[Note, ...]
    """The whole new working summary."""
    facts: tuple[Fact, ...]
    """Only those of the new turns."""
    subgoal: Goal | None
    """None when the new turns do not change it."""
    author: str


@dataclass(frozen=True)
class SummaryTask:
    """One call's prompt, and the check of its answer."""

    prompt: Prompt
    shown: Sequence[Note]
    """The earlier notes, as the prompt numbers them."""
    limit: int
    fact_limit: int
    accept: Callable[[str, str], Written]


class _Fact(Struct):
    kind: Literal["attribute", "relation", "intent", "action"]
    turn: int
    entity: str = ""
    entity_kind: str = ""
    label: str = ""
    value: str | float | int | bool = ""


class _Subgoal(Struct):
    turn: int
    text: str
    conflicts: bool = False


class _Answer(Struct):
    notes: list[Proposal]
    facts: list[_Fact] = []
    subgoal: _Subgoal | None = None


def chunk_tokens(settings: Settings) -> int:
    """How many tokens of turns one fold step should hand to `write_summary`."""
    tier = settings.tier("fast") or settings.tier("strong")
    return turn_tokens(tier.window if tier else settings.fast_window)


def write_summary(models: Models, memory: Memory, turns: Sequence[Turn], brief: Brief) -> Written | None:
    """Escalates from fast to strong. None means that the local tier has to do it; `models.error` says if one failed."""
    written = Written(tuple(note for note in memory.working if not note.part), (), None, LOCAL)

    def read(lines: Sequence[Line], names: Sequence[TierName]) -> bool:
        nonlocal written
        task = summary_task(memory, written, lines, brief, models.window(names))
        step = models.ask(names, task.prompt, task.accept)
        written = step or written
        return step is not None

    lines = lines_of(masked(turns, memory.secrets)[0])
    return written if lines and read_in_chunks(models, FAST_FIRST, lines, read) else None


def summary_task(memory: Memory, so_far: Written, lines: Sequence[Line], brief: Brief, window: int) -> SummaryTask:
    limit = note_limit(lines, FEWEST_NOTES)
    fact_limit = min(limit, MOST_FACTS)
    shown = best_within(so_far.notes, min(SHOWN_NOTES_TOKENS, int(window * NOTES_SHARE)))
    current = CurrentFacts(fact for fact in memory.facts if fact.author != LOCAL)
    for fact in so_far.facts:
        current.add(fact)
    known = current.facts()
    facts = [as_data(f"{f.kind} | {f.owner} | {f.label} | {f.value}") for f in known[-SHOWN_FACTS:]]
    session = session_lines(memory, brief)
    kinds = f" Entity kinds: {as_data(', '.join(brief.profile.entity_kinds))}." if brief.profile.entity_kinds else ""
    prompt = build(
        "summary",
        schema_of(_Answer),
        limit * NOTE_ANSWER_TOKENS + fact_limit * FACT_ANSWER_TOKENS + SUBGOAL_ANSWER_TOKENS,
        session=[*session, f"Write at most {limit} notes and {fact_limit} facts.{kinds}"],
        notes=show_notes(shown),
        facts=facts,
        turns=show(lines),
    )
    sources = Sources(lines, shown, [*session, *facts])
    extracted = {slot(fact) for fact in memory.facts if fact.author == LOCAL}

    def accept(text: str, author: str) -> Written:
        answer = parse(text, _Answer)
        edit = accept_notes(answer.notes, shown, sources, author)
        check_size(edit, limit, sources)
        found = [fact for proposal in answer.facts[: 2 * fact_limit] if (fact := _fact(proposal, sources, author))]
        # A model's fact would supersede the value that code took from the turn itself.
        new = [fact for fact in found if slot(fact) not in extracted]
        new += _finished(known, edit.added)
        subgoal = _subgoal(answer.subgoal, sources) if answer.subgoal else None
        return Written(edit.applied_to(so_far.notes), (*so_far.facts, *new), subgoal or so_far.subgoal, author)

    return SummaryTask(prompt, shown, limit, fact_limit, accept)


def _fact(proposal: _Fact, sources: Sources, author: str) -> Fact | None:
    owner, owner_kind, label, value = (
        from_data(str(text)) for text in (proposal.entity, proposal.entity_kind, proposal.label, proposal.value)
    )
    sources.check_identifiers(f"{owner} ; {owner_kind} ; {label} ; {value}")
    if len(value) > VALUE_CHARS or max(len(owner), len(owner_kind), len(label)) > LABEL_CHARS:
        raise RejectedError("it is over its ceiling")
    if not value or all(line.seq != proposal.turn for line in sources.lines):
        return None
    line = sources.locate(value, proposal.turn)
    if proposal.kind == "intent" and (not line.by_principal or sources.is_tool_talk(value)):
        return None
    if proposal.kind == "action" and line.kind == "output":
        return None
    return Fact(label or proposal.kind, value, line.seq, proposal.kind, owner, owner_kind, author=author)


def _finished(facts: Sequence[Fact], notes: Sequence[Note]) -> Iterator[Fact]:
    """A model words an action its own way, which the turn that reports it done may not share, and its note does."""
    for fact in facts:
        reports = (note for note in notes if fact.kind == "action" and note.section == "done" and note.seq > fact.seq)
        if done := next(
            (n for n in reports if overlap(key_terms(n.text), key_terms(fact.value)) > FINISHING_OVERLAP), None
        ):
            yield replace(fact, seq=done.seq, done=True)


def _subgoal(proposal: _Subgoal, sources: Sources) -> Goal | None:
    text = from_data(proposal.text)
    sources.check_identifiers(text)
    from_user = any(line.seq == proposal.turn and line.kind == "request" for line in sources.lines)
    if not from_user or not 0 < len(text) <= VALUE_CHARS or sources.is_tool_talk(text):
        return None
    return Goal(text, proposal.turn, proposal.conflicts)
