"""The strong tier's audit. The model points at differences, and code holds each against the turns before it counts."""

from collections.abc import Iterator, Sequence

from foldline_core.language.terms import terms
from foldline_core.memory.findings import Finding
from foldline_core.memory.snapshot import LASTING_SECTIONS, LOCAL, Fact, Memory, Note
from foldline_core.turns import Turn
from foldline_worker.audit.quotations import in_quotes
from foldline_worker.models.comparison import Claim, Difference, compare, wording
from foldline_worker.models.ladder import Models
from foldline_worker.models.notes import VITAL, best_within
from foldline_worker.models.transcript import lines_of
from foldline_worker.summarizers.releases import is_released

STANDING_TOKENS = 300
HELD_PER_VITAL_NOTE = 2
# Shares of a text's terms.
GROUNDED_SHARE = 0.5
COVERED_SHARE = 0.7
NEAR_TURNS = 2


def find_drift(models: Models, memory: Memory, record: Sequence[Note], turns: Sequence[Turn]) -> list[Finding] | None:
    """`record` is the strong tier's own reading of `turns`. None if the model gave nothing usable."""
    span = range(turns[0].seq, turns[-1].seq + 1)
    written: list[Claim] = [*memory.notes, *memory.facts]
    claims = [entry for entry in written if entry.seq in span and entry.author != LOCAL and entry not in record]
    older = [note for note in memory.working if note.seq < span.start and note.section in LASTING_SECTIONS]
    claims += best_within(older, STANDING_TOKENS)

    said = [entry.text for entry in (memory.goal, *memory.pins) if entry] + [wording(entry) for entry in written]
    remembered = {text: set(terms(text)) for text in said}
    vital, held = [], []
    for note in filter(lambda note: _must_be_held(note, memory, span), record):
        words = set(terms(note.text))
        nearest = sorted(remembered, key=lambda text: -len(words & remembered[text]))[:HELD_PER_VITAL_NOTE]
        if not nearest or len(words & remembered[nearest[0]]) < COVERED_SHARE * len(words):
            vital.append(note)
            held += nearest
    if not claims and not vital:
        return []
    claimed = {wording(claim) for claim in claims}
    differences = compare(models, record, vital, claims, [text for text in dict.fromkeys(held) if text not in claimed])
    return None if differences is None else list(_confirmed(differences, turns, span))


def _must_be_held(note: Note, memory: Memory, span: range) -> bool:
    """A decision, a rule, or a task that no later turn can have finished."""
    sections = ("done", "preferences", "open") if memory.through_seq in span else ("done", "preferences")
    return note.weight >= VITAL and note.section in sections and not is_released(memory, note.seq)


def _confirmed(differences: Sequence[Difference], turns: Sequence[Turn], span: range) -> Iterator[Finding]:
    lines = lines_of(turns) if differences else []
    for kind, claim, truth in differences:
        if claim is None:
            if truth:
                yield Finding(kind, True, f"{_quote(truth)} was lost.", truth.seq, add_note=truth)
            continue
        fact, note = (claim, None) if isinstance(claim, Fact) else (None, claim)
        near = [line for line in lines if abs(line.seq - claim.seq) <= NEAR_TURNS]
        stated = claim.value if isinstance(claim, Fact) else claim.text
        if truth is None:
            # The record is brief, so most of what it has no trace of is true all the same.
            words = set(terms(stated))
            grounded = words & set().union(*(line.terms for line in near))
            if claim.seq in span and len(grounded) < GROUNDED_SHARE * len(words):
                yield Finding(
                    kind, True, f"No turn supports {_quote(claim)}.", claim.seq, remove_note=note, remove_fact=fact
                )
        elif _overrules(truth, claim, turns):
            text = f"{_quote(claim)} is contradicted by turn {truth.seq}: {_quote(truth)}."
            yield Finding(kind, True, text, claim.seq, add_note=truth, remove_note=note, remove_fact=fact)


def _overrules(truth: Note, claim: Claim, turns: Sequence[Turn]) -> bool:
    """Only a later turn overrules a turn's own words, and only the user lifts the user's rule."""
    if truth.seq < claim.seq - NEAR_TURNS:
        return False
    if isinstance(claim, Fact):
        return True
    by_seq = {turn.seq: turn for turn in turns}
    if claim.section == "preferences" and (truth.seq not in by_seq or by_seq[truth.seq].kind in ("reply", "output")):
        return False
    return truth.seq > claim.seq or claim.seq not in by_seq or claim.text not in by_seq[claim.seq].message.text


def _quote(claim: Claim) -> str:
    return in_quotes(wording(claim))
