"""Tracks the goal and the sub-goal, from the order of the turns and not from what a request seems to mean.

The sub-goal is the latest request. It becomes the goal once the agent has made several rounds of calls for it, or when
the goal's topic ends. Answers, scheduled messages and most interruptions become neither.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from foldline_core.language.cues import cues_in, is_courtesy
from foldline_core.language.sentences import ends_of, start_of
from foldline_core.language.terms import key_terms, word_count
from foldline_core.memory.snapshot import AT_WORK, GOAL_CHARS, Goal, Memory, Note

FORMER_GOAL_CHARS = 200
OPENING_CHARS = 1_000
FORMER_GOALS = 3
REQUEST_WORDS = 3
"""Fewer words than this, as in "ok, carry on", ask for nothing new."""
PROMOTING_STEPS = 3
"""An aside takes a call or two. Work that takes this many rounds is the main task."""


def request_in(notes: Sequence[Note]) -> Goal | None:
    """The request that these quotations of one turn make, unless they hold no words of the speaker's own."""
    own = [note for note in notes if note.kind == "words" and not note.claim]
    text = "\n".join(note.text for note in notes if note in own or note.kind == "pasted")
    if not own or is_courtesy(text):
        return None
    return Goal(ends_of(text, GOAL_CHARS), own[0].seq, speaker=own[0].speaker, date=own[0].date)


def after_request(memory: Memory, notes: Sequence[Note], *, is_routine: bool) -> Memory:
    """Update the goals after a request. `notes` are its quotations, and `memory.ending` says what came before it."""
    request, goal = request_in(notes), memory.goal
    if request and is_routine and goal and not goal.steps and key_terms(goal.text) & key_terms(request.text):
        memory = replace(memory, goal=None)
    own = " ".join(note.text for note in notes if note.kind == "words")[:OPENING_CHARS]
    if not request or is_routine or word_count(key_terms(own)) < (REQUEST_WORDS if memory.goal else 1):
        return replace(memory, subgoal=None)
    if memory.goal is None:
        return replace(memory, goal=request, subgoal=None)
    cues = cues_in(own)
    # Words in the middle of the work add to the request, unless they take something back.
    if memory.ending in AT_WORK and "correction" not in cues:
        return memory
    is_answer = memory.ending == "question" and not memory.goal.steps
    return replace(memory, subgoal=None if is_answer or "carrying_on" in cues else request)


def after_step(memory: Memory) -> Memory:
    """Count one more round of calls, and promote the sub-goal if it has had enough."""
    goal, subgoal = memory.goal, memory.subgoal
    if subgoal and subgoal.speaker:
        memory = replace(memory, subgoal=replace(subgoal, steps=subgoal.steps + 1))
        is_first_work = goal is None or not goal.steps
        return promoted(memory) if is_first_work or subgoal.steps + 1 >= PROMOTING_STEPS else memory
    return replace(memory, goal=replace(goal, steps=goal.steps + 1)) if goal else memory


def promoted(memory: Memory) -> Memory:
    """The sub-goal, if code quoted one, takes the place of the goal."""
    goal, subgoal = memory.goal, memory.subgoal
    formers = memory.former_goals
    if goal:
        formers = (*formers, replace(goal, text=start_of(goal.text, FORMER_GOAL_CHARS)) if goal.speaker else goal)
    if subgoal and subgoal.speaker:
        return replace(
            memory, goal=replace(subgoal, conflicts=False), subgoal=None, former_goals=formers[-FORMER_GOALS:]
        )
    return replace(memory, goal=None, former_goals=formers[-FORMER_GOALS:])
