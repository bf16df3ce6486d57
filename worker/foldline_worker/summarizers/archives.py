"""Closes finished topics, and keeps the stored memory within its size limit."""

from msgspec.structs import replace

from foldline_core.language.echoes import mask_echoes
from foldline_core.language.secrets import scrub
from foldline_core.language.sentences import start_of
from foldline_core.language.tokens import counter
from foldline_core.memory.lines import is_quoted_in, lines_of
from foldline_core.memory.rollup import roll_up
from foldline_core.memory.selection import Selector
from foldline_core.memory.snapshot import LASTING_SECTIONS, Memory, Note, Topic
from foldline_worker.summarizers.brief import Brief
from foldline_worker.summarizers.quoting.goals import promoted
from foldline_worker.summarizers.releases import release

# These limits were set by hand.
TITLE_CHARS = 120
CARRIED_NOTES = 12
"""The most notes of preferences and open tasks that stay in the open topic when their own topic ends."""
TOKENS_PER_TOPIC = 60
"""A memory may have one topic for this many tokens of its ceiling. Beyond that, old topics are merged."""
CUT_TO_SHARE = 0.85
"""The share of the ceiling to which an oversized memory is cut. Closer to 1, nearly every version needs a cut."""


def close_topic(memory: Memory, first: int, last: int, title: str) -> Memory:
    """Archive the turns `first` to `last` as a topic, with their notes.

    A model's heaviest notes of preferences and open tasks stay in the open topic, since they still apply.
    """
    ended = [note for note in memory.working if note.seq <= last]
    lasting = sorted((n for n in ended if n.section in LASTING_SECTIONS), key=lambda note: (note.weight, note.seq))
    carried = set(lasting[-CARRIED_NOTES:])
    topics = list(memory.topics)
    # A note that was carried over from an earlier topic, and is not carried again, returns to that topic.
    returning = [note for note in ended if note.seq < first and note not in carried]
    for note in returning:
        for index, topic in enumerate(topics):
            if topic.first <= note.seq <= topic.last:
                topics[index] = replace(topic, notes=(*topic.notes, note))
    since = first if topics else 0
    notes = tuple(note for note in ended if note.seq >= since and note not in carried)
    title = start_of(mask_echoes(scrub(title), memory.masks), TITLE_CHARS)
    memory = replace(
        memory,
        topics=(*topics, Topic(first, last, title, notes)),
        working=tuple(note for note in memory.working if note.seq > last or note in carried),
        subgoal=memory.subgoal if memory.subgoal and memory.subgoal.seq > last else None,
    )
    # A goal that the agent has made calls for outlives its topic. Only a later task replaces it.
    goal = memory.goal
    return promoted(memory) if goal and goal.seq <= last and not goal.steps else memory


def bound(memory: Memory, brief: Brief) -> Memory:
    """Merge old topics and evict the least valuable entries, until the memory renders within `brief.ceiling`."""
    memory = replace(memory, topics=roll_up(memory.topics, brief.ceiling // TOKENS_PER_TOPIC))
    lines = lines_of(memory)
    selector = Selector(memory, lines, counter(brief.policy.tokenizer))
    if selector.tokens(range(len(lines))) <= brief.ceiling:
        return memory
    chosen = selector.choose(int(brief.ceiling * CUT_TO_SHARE))
    # Keep the latest reply however little it is worth, because the next turn may answer it.
    for index, line in enumerate(lines):
        if line.note.seq == memory.through_seq and line.note.kind == "reply":
            chosen += selector.with_companions(index, set(chosen), framed=False)
    kept = {id(lines[index].source) for index in chosen}

    def remaining(notes: tuple[Note, ...]) -> tuple[Note, ...]:
        return tuple(note for note in notes if id(note) in kept)

    pinned_quotations = [lines[index].note for index in chosen if lines[index].claim == "pin"]
    pins = tuple(
        pin for pin in memory.pins if id(pin) in kept or any(is_quoted_in(pin, note) for note in pinned_quotations)
    )
    lost = [pin.seq for pin in memory.pins if pin not in pins]
    bounded = replace(
        memory,
        pins=pins,
        topics=tuple(replace(topic, notes=remaining(topic.notes)) for topic in memory.topics),
        working=remaining(memory.working),
        facts=tuple(fact for fact in memory.facts if id(fact) in kept),
    )
    return release(bounded, lost)
