"""How a memory reads. Remembered text never starts a line, so it cannot pass for a heading."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import get_args

from foldline_core.memory.snapshot import Fact, Goal, Memory, Note, Pin, Section, Topic
from foldline_core.speech import has_han
from foldline_core.tokens import Count

# A shorter value, or a plain word, turns up by chance: its label has to be there too.
DISTINCTIVE_CHARS = 4
MAX_MATCHES_TRIED = 8
# Under topics rolled into one, values further apart than this may be of different things, and get a line each.
STRETCH_TURNS = 5

_HEADINGS = {
    "goal": ("Goal", "目标"),
    "former": ("Replaced goal", "已被取代的目标"),
    "subgoal": ("Sub-goal", "子目标"),
    "conflict": ("Sub-goal, in conflict with the goal", "子目标（与目标冲突）"),
    "pins": ("Pinned", "要点原文"),
    "topics": ("Earlier topics", "之前的话题"),
    "needs": ("Needs", "需求"),
    "done": ("Done", "已完成"),
    "open": ("Open", "待办"),
    "preferences": ("Preferences", "偏好"),
    "background": ("Background", "背景"),
    "facts": ("Facts", "事实"),
}
_MEMORY_TAG = re.compile(r"<(?=\s{0,20}/?\s{0,20}memory)", re.IGNORECASE)


@lru_cache(maxsize=20_000)
def line_tokens(line: str, count: Count) -> int:
    return count(line + "\n")


@lru_cache(maxsize=20_000)
def inert(text: str) -> str:
    """On one line, and unable to open or close the tag around the memory."""
    return _MEMORY_TAG.sub("&lt;", " ".join(text.replace("\0", "").split()))


def lay_out(memory: Memory, shown: str = "", *, chinese: bool = False) -> list[str]:
    """Every line of `memory`, but for the facts that its other lines or `shown` already hold."""
    heading = {part: names[chinese] for part, names in _HEADINGS.items()}
    head = list(_goal_lines(memory, heading))
    if memory.pins:
        head += [f"{heading['pins']}:", *map(pin_line, memory.pins)]
    archives = [_note_lines(topic.notes, " ") for topic in memory.topics]
    working: list[str] = []
    for section in get_args(Section):
        if notes := [note for note in memory.working if note.section == section]:
            working += [f"{heading[section]}:", *_note_lines(notes)]

    titles = [topic_line(topic) for topic in memory.topics]
    said = "\n".join([*head, *titles, *working, *(line for lines in archives for line in lines), shown]).lower()
    facts = [fact for fact in memory.facts if not holds(said, fact)]
    named = {fact.owner for fact in facts}
    ends = [topic.last for topic in memory.topics]
    of_topic: dict[int, list[Fact]] = {}
    of_owner: dict[tuple[str, str | int], list[Fact]] = {}
    for fact in facts:
        if fact.kind == "name" and not fact.owner and fact.value in named:
            continue
        at = bisect_left(ends, fact.seq)
        if not fact.owner and at < len(ends) and fact.seq >= memory.topics[at].first:
            of_topic.setdefault(at, []).append(fact)
        else:
            # With no owner, what was said in one turn belongs together, and so does a list of files or ids.
            is_listed = fact.many and fact.kind in ("id", "path")
            place = "" if fact.owner else fact.label if is_listed else fact.seq
            of_owner.setdefault((fact.owner, place), []).append(fact)

    earlier = [f"{heading['topics']}:"] if memory.topics else []
    for at, topic in enumerate(memory.topics):
        own = of_topic.get(at, [])
        if topic.count > 1:
            lines = [*archives[at], *(f" [{run[0].seq}] {_values(run)}" for run in _stretches(own))]
            earlier += [titles[at], *sorted(lines, key=_turn_of)]
        else:
            earlier += [titles[at] + (f": {_values(own)}" if own else ""), *archives[at]]
    table = [owner_prefix(group[-1]) + _values(_by_label(group)) for group in of_owner.values()]
    return [*head, *earlier, *working, *([f"{heading['facts']}:", *table] if table else [])]


def is_chinese(memory: Memory) -> bool:
    """Whether its headings should be."""
    texts = [note.text for note in memory.working[:5]] + [topic.title for topic in memory.topics[:5]]
    texts += [memory.goal.text[:200]] if memory.goal else []
    return 2 * sum(bool(has_han(text)) for text in texts) > len(texts)


def holds(said: str, fact: Fact) -> bool:
    """Whether a reader of the lower-case text `said` already has this fact."""
    value = fact.value.lower()
    if not mentions(said, value) or (fact.kind != "action" and fact.owner.lower() not in said):
        return False
    is_distinctive = fact.kind not in ("attribute", "relation") and len(value.encode()) >= DISTINCTIVE_CHARS
    return is_distinctive or fact.label.lower() in said


def mentions(text: str, value: str) -> bool:
    """`value` stands in `text`, and not as part of a longer word or number."""
    at = text.find(value)
    for _ in range(MAX_MATCHES_TRIED):
        if at < 0:
            break
        end = at + len(value)
        if not _joins(text[at - 1 : at], value[:1]) and not _joins(value[-1:], text[end : end + 1]):
            return True
        at = text.find(value, end)
    return False


def _joins(left: str, right: str) -> bool:
    pair = left + right
    return len(pair) == 2 and pair.isascii() and pair.replace("_", "a").isalnum()


def topic_line(topic: Topic) -> str:
    rolled = f", {topic.count} topics" if topic.count > 1 else ""
    return f"[{topic.first}-{topic.last}{rolled}] {inert(topic.title)}"


def pin_line(pin: Pin) -> str:
    return f"[{pin.seq}] {inert(pin.text)}"


def note_line(note: Note, date: str = "") -> str:
    speaker = f"{note.speaker}: " if note.speaker else ""
    return inert(f"[{note.seq}{date and ', '}{date}] {speaker}{note.text}")


def owner_prefix(fact: Fact) -> str:
    if not fact.owner:
        return f"[{fact.seq}] "
    kind = "" if fact.owner_kind.lower() in fact.owner.lower() else fact.owner_kind
    return inert(f"[{fact.seq}] {kind} {fact.owner}:") + " "


def labelled(fact: Fact) -> str:
    is_phrase = fact.kind == "attribute" and " " in fact.value and not fact.value[0].isdigit()
    needs_colon = fact.kind == "action" or (is_phrase and " " not in fact.label)
    return inert(f"{fact.label}{':' if needs_colon else ''} {fact.value}")


def _turn_of(line: str) -> int:
    return int(line[2:].partition("]")[0].partition(",")[0])


def _stretches(facts: Sequence[Fact]) -> list[list[Fact]]:
    runs: list[list[Fact]] = []
    for fact in facts:
        if not runs or fact.seq - runs[-1][0].seq > STRETCH_TURNS:
            runs.append([])
        runs[-1].append(fact)
    return runs


def _by_label(facts: Sequence[Fact]) -> list[Fact]:
    places = {label: at for at, label in enumerate(dict.fromkeys(fact.label for fact in facts))}
    return sorted(facts, key=lambda fact: places[fact.label])


def _values(facts: Iterable[Fact]) -> str:
    distinct = {(fact.label, fact.value): fact for fact in facts}.values()
    runs = (run for _, run in groupby(distinct, key=lambda fact: fact.label))
    return "; ".join(", ".join([labelled(first), *(inert(fact.value) for fact in rest)]) for first, *rest in runs)


def _note_lines(notes: Sequence[Note], indent: str = "") -> list[str]:
    """One line a turn. A date is given where it changes."""
    lines, date = [], ""
    for _, group in groupby(sorted(notes, key=lambda note: note.seq), key=lambda note: (note.seq, note.speaker)):
        first, *rest = group
        line = note_line(first, first.date if first.date != date else "")
        for note in rest:
            line = inert(f"{line}{';' if line[-1].isalnum() else ''} {note.text}")
        lines.append(indent + line)
        date = first.date
    return lines


def _goal_lines(memory: Memory, heading: dict[str, str]) -> Iterator[str]:
    if memory.goal:
        yield from goal_lines(heading["goal"], memory.goal)
    for former in memory.former_goals:
        yield from goal_lines(heading["former"], former)
    if memory.subgoal:
        yield from goal_lines(heading["conflict" if memory.subgoal.conflicts else "subgoal"], memory.subgoal)


def goal_lines(heading: str, goal: Goal) -> list[str]:
    """A goal keeps its own lines and spacing, quoted, since it may hold code."""
    text = _MEMORY_TAG.sub("&lt;", goal.text.replace("\0", ""))
    first, *rest = [line for line in text.splitlines() if line.strip()] or [""]
    return [f"{heading} [{goal.seq}]: {first}", *(f"> {line}" for line in rest)]
