"""Closes topics, and keeps the whole memory under its ceiling."""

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

TITLE_CHARS = 120
CARRIED_NOTES = 12
TOKENS_PER_TOPIC = 60
"""Of the ceiling. Beyond that many topics, old ones are joined."""
CUT_TO_SHARE = 0.85
"""Of the ceiling. The rest is room to grow, so that most folds need no cut."""


def close_topic(memory: Memory, first: int, last: int, title: str) -> Memory:
    """The notes up to `last` become the topic's archive, but for a model's notes of preferences and open tasks."""
    ended = [note for note in memory.working if note.seq <= last]
    lasting = sorted((n for n in ended if n.section in LASTING_SECTIONS), key=lambda note: (note.weight, note.seq))
    carried = set(lasting[-CARRIED_NOTES:])
    topics = list(memory.topics)
    # A note that was carried over and now makes way goes back to the topic in which it was said.
    for note in ended:
        for at, topic in enumerate(topics if note.seq < first and note not in carried else ()):
            if topic.first <= note.seq <= topic.last:
                topics[at] = replace(topic, notes=(*topic.notes, note))
    since = first if topics else 0
    notes = tuple(note for note in ended if note.seq >= since and note not in carried)
    title = start_of(mask_echoes(scrub(title), memory.masks), TITLE_CHARS)
    memory = replace(
        memory,
        topics=(*topics, Topic(first, last, title, notes)),
        working=tuple(note for note in memory.working if note.seq > last or note in carried),
        subgoal=memory.subgoal if memory.subgoal and memory.subgoal.seq > last else None,
    )
    # Work with tools outlasts a change of subject: only other work takes its place.
    goal = memory.goal
    return promoted(memory) if goal and goal.seq <= last and not goal.steps else memory


def bound(memory: Memory, brief: Brief) -> Memory:
    """Joins old topics and evicts what is worth least, until all of it renders within `brief.ceiling`."""
    memory = replace(memory, topics=roll_up(memory.topics, brief.ceiling // TOKENS_PER_TOPIC))
    lines = lines_of(memory)
    selector = Selector(memory, lines, counter(brief.policy.tokenizer))
    if selector.tokens(range(len(lines))) <= brief.ceiling:
        return memory
    chosen = selector.choose(int(brief.ceiling * CUT_TO_SHARE))
    # The next turn may answer the last one, however little that is worth by itself.
    for at, line in enumerate(lines):
        if line.note.seq == memory.through_seq and line.note.kind == "reply":
            chosen += selector.with_companions(at, set(chosen), framed=False)
    kept = {id(lines[at].source) for at in chosen}

    def remaining(notes: tuple[Note, ...]) -> tuple[Note, ...]:
        return tuple(note for note in notes if id(note) in kept)

    quoting = [lines[at].note for at in chosen if lines[at].claim == "pin"]
    pins = tuple(pin for pin in memory.pins if id(pin) in kept or any(is_quoted_in(pin, note) for note in quoting))
    lost = [pin.seq for pin in memory.pins if pin not in pins]
    bounded = replace(
        memory,
        pins=pins,
        topics=tuple(replace(topic, notes=remaining(topic.notes)) for topic in memory.topics),
        working=remaining(memory.working),
        facts=tuple(fact for fact in memory.facts if id(fact) in kept),
    )
    return release(bounded, lost)
