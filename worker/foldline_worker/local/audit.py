"""The local audit: compares what a memory holds about a span with what its raw turns say."""

from collections.abc import Iterator, Sequence
from itertools import starmap

from msgspec.structs import replace

from foldline_core.memory.current import slot
from foldline_core.memory.findings import Finding
from foldline_core.memory.layout import labelled, mentions
from foldline_core.memory.snapshot import LASTING_SECTIONS, LOCAL, Fact, Memory, Note
from foldline_core.terms import terms
from foldline_core.turns import Turn
from foldline_worker.brief import Brief
from foldline_worker.local.evidence import Doubt, Evidence
from foldline_worker.local.importance import section_of
from foldline_worker.local.learning import learn, merge_facts
from foldline_worker.local.pins import CONFIRMED_BY, add_pin
from foldline_worker.local.releases import is_evicted, is_released, is_superseded
from foldline_worker.local.sentences import read_sentence, shorten, speeches
from foldline_worker.local.summary import CALLS_SPEAKER, summarize

QUOTE_CHARS = 160
# A note is still held if some entry has this share of its terms.
COVERED_SHARE = 0.4
RESTORED_WEIGHT = 0.7


def check(memory: Memory, turns: Sequence[Turn], brief: Brief) -> list[Finding]:
    """`turns` is one raw span that `memory` has folded. What was evicted or superseded since is no drift."""
    turns = [turn for turn in turns if turn.seq <= memory.through_seq]
    if not turns:
        return []
    span = range(turns[0].seq, turns[-1].seq + 1)
    fresh, found = learn(Memory(through_seq=span.start - 1), turns, brief)
    spoken = speeches(turns)
    evidence = Evidence(turns, spoken, [*brief.policy.anchor_lines, *_known(memory, span)])
    doubted = _doubted_notes(memory, span, evidence)
    # A fresh summary serves only to put a note right, or to miss a preference.
    said = ((speech, sentence) for speech in spoken if speech.has_authority for sentence in speech.sentences)
    if doubted or "preferences" in starmap(section_of, said):
        fresh = replace(fresh, working=summarize((), turns, memory, brief))
    wrong = [
        *_wrong_pins(memory, fresh, span, evidence),
        *_wrong_facts(memory, fresh, found, span, evidence),
        *_wrong_notes(memory, fresh, doubted),
    ]
    return sorted([*wrong, *_missing(repair(memory, wrong), fresh, found)], key=lambda finding: finding.seq)


def repair(memory: Memory, findings: Sequence[Finding]) -> Memory:
    """Applies each finding. A note goes back into the topic of its turn. `bound` cuts the result to size."""
    gone = {entry for f in findings for entry in (f.remove_note, f.remove_fact, f.remove_pin) if entry}
    pins = [pin for pin in memory.pins if pin not in gone]
    for pin in filter(None, (finding.add_pin for finding in findings)):
        pins = add_pin(pins, pin)
    held = {(note.seq, note.text) for note in memory.notes if note not in gone}
    added = {(n.seq, n.text): n for f in findings if (n := f.add_note) and (n.seq, n.text) not in held}.values()

    def notes(kept: Sequence[Note], new: Sequence[Note]) -> tuple[Note, ...]:
        return tuple(sorted([*(note for note in kept if note not in gone), *new], key=lambda note: note.seq))

    topics, working = [], list(added)
    for topic in memory.topics:
        own = [n for n in working if topic.first <= n.seq <= topic.last and n.section not in LASTING_SECTIONS]
        working = [note for note in working if note not in own]
        topics.append(replace(topic, notes=notes(topic.notes, own)) if own or gone & set(topic.notes) else topic)
    memory = replace(
        memory,
        pins=tuple(pins),
        topics=tuple(topics),
        working=notes(memory.working, working),
        facts=tuple(fact for fact in memory.facts if fact not in gone),
    )
    return merge_facts(memory, filter(None, (finding.add_fact for finding in findings)))


def _known(memory: Memory, span: range) -> Iterator[str]:
    """What code took from other turns. A model that folded this span was shown it too."""
    for entry in (memory.goal, *memory.former_goals, *memory.pins):
        if entry and entry.seq not in span:
            yield entry.text
    # An earlier note of a model's was audited with its own span.
    for note in memory.notes:
        if note.seq < span.start or (note.seq not in span and note.author == LOCAL):
            yield f"{note.speaker} {note.text}"
    for fact in memory.facts:
        if fact.seq < span.start or (fact.seq not in span and fact.author == LOCAL):
            yield f"{fact.owner} {labelled(fact)}"


def _quote(text: str) -> str:
    return f'"{shorten(text, QUOTE_CHARS)}"'


def _wrong_pins(memory: Memory, fresh: Memory, span: range, evidence: Evidence) -> Iterator[Finding]:
    true = {pin.id: pin for pin in fresh.pins}
    for pin in memory.pins:
        own_words = pin.text.rpartition(CONFIRMED_BY)[2]
        if pin.seq not in span or pin == true.get(pin.id):
            continue
        if pin.id in true and CONFIRMED_BY in true[pin.id].text and pin.seq - 1 in span:
            own_words = pin.text
        if not evidence.quotes(own_words, pin.seq):
            text = f"The pin {_quote(pin.text)} is not what turn {pin.seq} says."
            right = true.get(pin.id)
            yield Finding(
                "contradicted" if right else "unsupported", True, text, pin.seq, remove_pin=pin, add_pin=right
            )


def _wrong_facts(
    memory: Memory, fresh: Memory, found: Sequence[Fact], span: range, evidence: Evidence
) -> Iterator[Finding]:
    extracted = {fact.value for fact in found}
    true = {slot(fact): fact for fact in fresh.facts if not fact.many}
    for fact in memory.facts:
        if fact.seq not in span:
            continue
        right = true.get(slot(fact))
        if fact.author == LOCAL:
            # Which slot code gave a value depends on where its chunk began, so only the value is checked.
            if (
                fact.value in extracted
                or evidence.quotes(fact.value, fact.seq)
                or not evidence.doubt(fact.value, fact.seq)
            ):
                continue
        elif not (right and _is_outdated(fact, right)) and not evidence.doubt(_claim(fact), fact.seq):
            continue
        stated = _quote(f"{fact.owner} {labelled(fact)}".strip())
        if right:
            text = f"The fact {stated} should be {_quote(right.value)}, by turn {right.seq}."
            yield Finding("contradicted", True, text, fact.seq, remove_fact=fact, add_fact=right)
        else:
            yield Finding("unsupported", True, f"No turn supports the fact {stated}.", fact.seq, remove_fact=fact)


def _claim(fact: Fact) -> str:
    """A label is the model's own choice of words; a leading word keeps a name from passing for a sentence's start."""
    return f"is {fact.value}"


def _is_outdated(fact: Fact, right: Fact) -> bool:
    if fact.many or right.seq < fact.seq or right.kind not in ("id", "path", "amount"):
        return False
    ours, theirs = (read_sentence(held.value).terms for held in (fact, right))
    return ours.isdisjoint(theirs)


def _doubted_notes(memory: Memory, span: range, evidence: Evidence) -> list[tuple[Note, Doubt]]:
    claims = (n for n in memory.notes if n.seq in span and not (n.author == LOCAL and n.speaker == CALLS_SPEAKER))
    return [(note, doubt) for note in claims if (doubt := evidence.doubt(note.text, note.seq))]


def _wrong_notes(memory: Memory, fresh: Memory, doubted: Sequence[tuple[Note, Doubt]]) -> Iterator[Finding]:
    true = {(note.seq, note.text): note for note in fresh.working}
    for note, doubt in doubted:
        right = None
        if doubt.source and not is_released(memory, doubt.source[0].turn.seq):
            speech, said = doubt.source
            restored = Note(
                said.text, speech.turn.seq, section_of(speech, said), RESTORED_WEIGHT, speech.speaker, note.date
            )
            right = true.get((restored.seq, restored.text), restored)
        text = f"The note {_quote(note.text)} is {doubt.kind}: {doubt.reason}."
        yield Finding(doubt.kind, True, text, note.seq, remove_note=note, add_note=right)


def _missing(memory: Memory, fresh: Memory, found: Sequence[Fact]) -> Iterator[Finding]:
    for pin in fresh.pins:
        if (
            not is_evicted(memory, pin.seq)
            and pin in add_pin(memory.pins, pin)
            and all(pin.id != p.id for p in memory.pins)
        ):
            yield Finding("missing", True, f"The pin {_quote(pin.text)} was lost.", pin.seq, add_pin=pin)

    texts = [entry.text for entry in (memory.goal, *memory.pins, *memory.notes) if entry]
    texts += [f"{fact.owner} {labelled(fact)}" for fact in memory.facts]
    said = "\n".join(texts)
    latest = {slot(fact): fact.seq for fact in memory.facts}
    for fact in fresh.facts:
        if fact.kind not in ("action", "id") or is_released(memory, fact.seq) or mentions(said, fact.value):
            continue
        if fact.many or latest.get(slot(fact), 0) < fact.seq:
            text = f"The fact {_quote(labelled(fact))} was lost."
            yield Finding("missing", fact.kind == "action", text, fact.seq, add_fact=fact)

    reworded = {note.seq for note in memory.notes if note.author != LOCAL and note.section == "preferences"}
    for note in fresh.working:
        if note.section != "preferences" or is_evicted(memory, note.seq) or note.seq in reworded:
            continue
        if is_superseded(memory, note.seq) and any(f.seq == note.seq and f.value in note.text for f in found):
            continue
        words = read_sentence(note.text).gist
        shared = (len(words.intersection(terms(text))) for text in texts)
        if note.text not in said and not any(count >= COVERED_SHARE * len(words) for count in shared):
            yield Finding("missing", True, f"The preference {_quote(note.text)} was lost.", note.seq, add_note=note)
