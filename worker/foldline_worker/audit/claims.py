"""What code can tell of a model's notes and facts: a value that no turn has, or a statement turned around."""

from collections.abc import Iterator, Sequence

from foldline_core.memory.findings import Finding
from foldline_core.memory.lines import labelled
from foldline_core.memory.snapshot import LOCAL, Memory
from foldline_core.turns import Turn
from foldline_worker.audit.evidence import Evidence
from foldline_worker.audit.quotations import in_quotes
from foldline_worker.brief import Brief


def check_claims(memory: Memory, turns: Sequence[Turn], brief: Brief) -> Iterator[Finding]:
    span = range(turns[0].seq, turns[-1].seq + 1)
    evidence = Evidence(turns, [*brief.policy.anchor_lines, *_known(memory, span)])
    for note in memory.notes:
        if note.seq in span and note.author != LOCAL and (doubt := evidence.doubt(note.text, note.seq)):
            text = f"The note {in_quotes(note.text)} is {doubt.kind}: {doubt.reason}."
            yield Finding(doubt.kind, True, text, note.seq, remove_note=note)
    for fact in memory.facts:
        if fact.seq in span and fact.author != LOCAL and (doubt := evidence.doubt(fact.value, fact.seq)):
            text = f"The fact {in_quotes(f'{fact.owner} {labelled(fact)}'.strip())} is {doubt.kind}: {doubt.reason}."
            yield Finding(doubt.kind, True, text, fact.seq, remove_fact=fact)


def _known(memory: Memory, span: range) -> Iterator[str]:
    """What the memory has from other turns. An earlier note of a model's was audited with its own span."""
    for entry in (memory.goal, *memory.former_goals, *memory.pins):
        if entry and entry.seq not in span:
            yield entry.text
    for note in memory.notes:
        if note.seq < span.start or (note.seq not in span and note.author == LOCAL):
            yield f"{note.speaker} {note.text}"
    for fact in memory.facts:
        if fact.seq < span.start:
            yield f"{fact.owner} {labelled(fact)}"
