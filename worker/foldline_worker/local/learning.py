"""What code keeps on every tier: the goal, pins and facts."""

from collections.abc import Iterable, Sequence
from operator import attrgetter

from msgspec.structs import replace

from foldline_core.memory.current import CurrentFacts, label_key
from foldline_core.memory.layout import mentions
from foldline_core.memory.selection import first_pins
from foldline_core.memory.snapshot import Fact, Memory, Note, Topic
from foldline_core.secrets import scrub
from foldline_core.tokens import counter
from foldline_core.turns import Turn
from foldline_worker.brief import Brief
from foldline_worker.local.goals import follow_goal
from foldline_worker.local.pins import add_pin, lifts_in, pins_in, supersede
from foldline_worker.local.releases import release
from foldline_worker.local.sentences import Speech, sentences_in, speeches
from foldline_worker.local.spoken_facts import Listener
from foldline_worker.tool_facts import tool_facts

# Shares of the memory's ceiling.
PINS_CEILING = 0.35
UNSTRESSED_PINS_CEILING = 0.13
MAX_PINS = 200
LAST_REPLY_SENTENCES = 12


def learn(memory: Memory, turns: Sequence[Turn], brief: Brief) -> tuple[Memory, list[Fact]]:
    """Takes in whole groups after the fold line and moves it. Also gives every fact found, in turn order."""
    turns = [turn for turn in turns if turn.seq > memory.through_seq]
    if not turns:
        return memory, []
    spoken = speeches(turns)
    listener = Listener(memory)
    pins, reply = list(memory.pins), sentences_in(memory.last_reply)
    pinned = set(pins)
    for speech in spoken:
        memory = follow_goal(memory, speech)
        listener.hear(speech)
        for pin in (*pins_in(speech, reply), *lifts_in(speech, pins)):
            pins = add_pin(pins[-MAX_PINS:], pin)
            pinned.add(pin)
        reply = speech.sentences[-LAST_REPLY_SENTENCES:] if speech.turn.kind == "reply" else ()

    found = sorted([*tool_facts(turns), *listener.facts], key=lambda fact: fact.seq)
    memory = replace(
        memory,
        through_seq=turns[-1].seq,
        pins=tuple(pins),
        last_reply="\n".join(sentence.text for sentence in reply),
        subject=listener.subject,
    )
    memory = cap_pins(_merge(memory, found, spoken), brief)
    return release(memory, (pin.seq for pin in pinned.difference(memory.pins))), list(dict.fromkeys(found))


def merge_facts(memory: Memory, facts: Iterable[Fact]) -> Memory:
    """The current value wins. A model's never overrides an identifier that code took from the same or a later turn."""
    cleaned = (replace(f, label=scrub(f.label), value=scrub(f.value), owner=scrub(f.owner)) for f in facts)
    return _merge(memory, sorted((fact for fact in cleaned if fact.value.strip()), key=lambda fact: fact.seq), ())


def cap_pins(memory: Memory, brief: Brief) -> Memory:
    room, count = brief.ceiling, counter(brief.policy.tokenizer)
    kept = set(first_pins(memory.pins, room * PINS_CEILING, room * UNSTRESSED_PINS_CEILING, count))
    return replace(memory, pins=tuple(pin for pin in memory.pins if pin in kept))


def _merge(memory: Memory, facts: Sequence[Fact], spoken: Sequence[Speech]) -> Memory:
    if not facts:
        return memory
    # Most of a memory's facts share no slot with the new ones, and need not be indexed again.
    labels = {label_key(fact.label) for fact in facts}
    touched, rest = list[Fact](), list[Fact]()
    for fact in memory.facts:
        (touched if fact.kind == "action" or label_key(fact.label) in labels else rest).append(fact)
    current = CurrentFacts(touched)
    for fact in facts:
        current.add(fact)
    memory = replace(memory, facts=tuple(sorted([*rest, *current.facts()], key=attrgetter("seq"))))
    if not current.displaced:
        return memory
    pins = list(memory.pins)
    for old, new in current.displaced:
        pins = supersede(pins, old, new, spoken, memory.goal)
    unpinned = (pin.seq for pin in memory.pins if pin not in pins)
    memory = release(memory, unpinned, superseded=(old.seq for old, _ in current.displaced))
    topics = (_updated(topic, current.displaced) for topic in memory.topics)
    return replace(
        memory, pins=tuple(pins), topics=tuple(topics), working=still_true(memory.working, current.displaced)
    )


def _updated(topic: Topic, displaced: Sequence[tuple[Fact, Fact]]) -> Topic:
    stale = (old.value for old, new in displaced if topic.first <= old.seq <= topic.last and not new.done)
    return replace(topic, title=blanked(topic.title, stale), notes=still_true(topic.notes, displaced))


def blanked(title: str, stale: Iterable[str]) -> str:
    """A title outlives the values in it, and must not go on giving one that was corrected."""
    for value in stale:
        if mentions(title, value):
            title = title.replace(value, "…")
    return title


def still_true(notes: Iterable[Note], displaced: Iterable[tuple[Fact, Fact]]) -> tuple[Note, ...]:
    """Without the notes that gave a value which has since been superseded."""
    stale: dict[int, list[tuple[str, str]]] = {}
    for old, new in displaced:
        if old.seq < new.seq:
            stale.setdefault(old.seq, []).append((old.value, "\0" if new.done else new.value))
    return tuple(
        note
        for note in notes
        if note.section == "done"
        or not any(mentions(note.text, old) and new not in note.text for old, new in stale.get(note.seq, ()))
    )
