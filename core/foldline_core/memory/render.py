"""A memory as the text that a model reads."""

from msgspec.structs import replace

from foldline_core.memory.layout import is_chinese, lay_out
from foldline_core.memory.selection import select
from foldline_core.memory.snapshot import Memory, Note
from foldline_core.tokens import Count

# A shorter sentence may stand in `shown` by chance, said by someone else.
MIN_REPEATED_CHARS = 20
# A longer goal is likely to be cut, so a pin from it is no repeat.
UNCLIPPED_GOAL_CHARS = 240


def render_memory(
    memory: Memory, allowance: int | None, count: Count, *, shown: str = "", skip_goal: bool = False
) -> str:
    """Goal, workers' pins, topics, working summary and facts, in at most `allowance` tokens (None: all of it).

    `shown` is the text served verbatim beside it; what stands there is not repeated.
    """
    memory = _without_repeats(memory, shown, skip_goal)
    if allowance is None:
        return "\n".join(lay_out(memory, shown, chinese=is_chinese(memory)))
    room = allowance
    while room > 0:
        text = "\n".join(select(memory, room, count, shown).lines)
        # Lines are counted one by one, and no tokenizer promises that their sum is the whole.
        excess = count(text) - allowance
        if excess <= 0:
            return text
        room -= excess
    return ""


def _without_repeats(memory: Memory, shown: str, skip_goal: bool) -> Memory:
    said = "\n".join([shown, *(pin.text for pin in memory.pins)])
    goals = {goal.seq: goal.text for goal in (memory.goal, memory.subgoal) if goal}

    def unsaid(notes: tuple[Note, ...]) -> tuple[Note, ...]:
        return tuple(
            note
            for note in notes
            if note.text not in goals.get(note.seq, "")
            and (len(note.text.encode()) < MIN_REPEATED_CHARS or note.text not in said)
        )

    subgoal, goal = memory.subgoal, memory.goal
    whole_goal = goal.text if goal and len(goal.text) <= UNCLIPPED_GOAL_CHARS else ""
    return replace(
        memory,
        goal=None if skip_goal else memory.goal,
        subgoal=subgoal if subgoal and (subgoal.conflicts or subgoal.text not in shown) else None,
        pins=tuple(pin for pin in memory.pins if pin.text not in whole_goal),
        topics=tuple(replace(topic, notes=unsaid(topic.notes)) for topic in memory.topics),
        working=unsaid(memory.working),
    )
