"""Closes topics, and keeps the whole memory under its ceiling."""

from msgspec.structs import replace

from foldline_core.memory.layout import is_chinese, lay_out, line_tokens, topic_line
from foldline_core.memory.selection import TITLES_SHARE, select
from foldline_core.memory.snapshot import LASTING_SECTIONS, Memory, Topic
from foldline_core.secrets import scrub
from foldline_core.tokens import Count, counter
from foldline_worker.brief import Brief
from foldline_worker.local.learning import blanked, cap_pins
from foldline_worker.local.releases import release
from foldline_worker.local.sentences import read_sentence, shorten
from foldline_worker.local.summary import is_waiting

TITLE_CHARS = 120
CARRIED_NOTES = 12
CUT_TO_SHARE = 0.9
"""Of the ceiling. The rest is room to grow, so that most folds need no cut."""
LEAST_ENTRY_TOKENS = 3
"""On average, of the notes and facts of a memory. One with too many for its ceiling is cut without being measured."""


def close_topic(memory: Memory, first: int, last: int, title: str) -> Memory:
    """The working notes up to `last` become the topic's archive, but for standing preferences and open tasks."""
    ended = [note for note in memory.working if note.seq <= last and not is_waiting(note)]
    standing = sorted((n for n in ended if n.section in LASTING_SECTIONS), key=lambda note: (note.weight, note.seq))
    carried = set(standing[-CARRIED_NOTES:])
    topics = list(memory.topics)
    # A note that was carried over and now makes way goes back to the topic in which it was said.
    for note in ended:
        for at, topic in enumerate(topics if note.seq < first and note not in carried else ()):
            if topic.first <= note.seq <= topic.last:
                topics[at] = replace(topic, notes=(*topic.notes, note))
    since = first if topics else 0
    notes = tuple(note for note in ended if note.seq >= since and note not in carried)
    subgoal, title = memory.subgoal, shorten(scrub(title), TITLE_CHARS)
    if any(first <= seq <= last for seq in memory.superseded):
        held = {fact.value for fact in memory.facts}
        title = blanked(
            title, (v.text for v in read_sentence(title).values if v.shape != "name" and v.text not in held)
        )
    return replace(
        memory,
        topics=(*topics, Topic(first, last, title, notes)),
        working=tuple(note for note in memory.working if note.seq > last or note in carried),
        subgoal=subgoal if subgoal and subgoal.seq > last else None,
    )


def bound(memory: Memory, brief: Brief) -> Memory:
    """Rolls up old topics and evicts what is worth least, until all of it renders within `brief.ceiling`."""
    count, capped = counter(brief.policy.tokenizer), cap_pins(memory, brief)
    if _fits(capped, brief.ceiling, count):
        return release(capped, (pin.seq for pin in set(memory.pins).difference(capped.pins)))
    kept = select(capped, int(brief.ceiling * CUT_TO_SHARE), count).memory
    return release(kept, (seq for seq, _ in _audited(memory) - _audited(kept)))


def _fits(memory: Memory, ceiling: int, count: Count) -> bool:
    if (len(memory.notes) + len(memory.facts)) * LEAST_ENTRY_TOKENS > ceiling:
        return False
    titles = sum(line_tokens(topic_line(topic), count) for topic in memory.topics)
    if titles > ceiling * TITLES_SHARE:
        return False
    return sum(line_tokens(line, count) for line in lay_out(memory, chinese=is_chinese(memory))) <= ceiling


def _audited(memory: Memory) -> set[tuple[int, str]]:
    """What an audit would miss."""
    return {
        *((pin.seq, pin.text) for pin in memory.pins),
        *((note.seq, note.text) for note in memory.notes if note.section in LASTING_SECTIONS),
        *((fact.seq, fact.value) for fact in memory.facts if fact.kind in ("action", "id")),
    }
