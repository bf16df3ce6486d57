"""The goal, word for word, and the sub-goal beside it."""

import re

from msgspec.structs import replace

from foldline_core.memory.snapshot import Goal, Memory
from foldline_core.secrets import scrub
from foldline_core.speech import asks_something
from foldline_worker.local.fingerprints import gist
from foldline_worker.local.sentences import Sentence, Speech, overlap, read_sentence, sentences_in, shorten

GOAL_CHARS = 8_000
SUBGOAL_CHARS = 300
FORMER_GOAL_CHARS = 200
FORMER_GOALS = 3
MIN_SUBGOAL_TERMS = 2
CONFLICT_OVERLAP = 0.6

_CLAUSES = re.compile(r"[,;，；]| but | and |(?= without )|但是?")


def follow_goal(memory: Memory, speech: Speech) -> Memory:
    if speech.turn.kind != "request":
        return memory
    seq, goal = speech.turn.seq, memory.goal
    is_new = any("new_goal" in said.cues for said in speech.sentences[:2]) and any(map(_is_task, speech.sentences))
    if goal is None or is_new:
        # Masked before it is cut, as half a secret would not be.
        text = shorten(scrub(speech.turn.message.text[: 2 * GOAL_CHARS]).strip(), GOAL_CHARS)
        if not asks_something(text):
            return memory
        formers = (*memory.former_goals, replace(goal, text=shorten(goal.text, FORMER_GOAL_CHARS))) if goal else ()
        return replace(memory, goal=Goal(text, seq), former_goals=formers[-FORMER_GOALS:], subgoal=None)
    if tasks := [said for said in speech.sentences if _is_task(said)][:3]:
        text = shorten(" ".join(said.text for said in tasks), SUBGOAL_CHARS)
        return replace(memory, subgoal=Goal(text, seq, any(_conflicts(said, goal) for said in tasks)))
    return memory


def _is_task(sentence: Sentence) -> bool:
    if sentence.is_pleasantry or len(sentence.terms) < MIN_SUBGOAL_TERMS or "stress" in sentence.cues:
        return False
    # A question alone is curiosity; one that would ask even without its mark is a task.
    return sentence.asks and (not sentence.is_question or asks_something(sentence.text.rstrip("?？吗呢。")))


def _conflicts(task: Sentence, goal: Goal) -> bool:
    """It undoes the goal, asks for what the goal rules out, or rules out what the goal asks for."""
    aims = sentences_in(goal.text)
    if "undo" in task.cues and not any("undo" in aim.cues for aim in aims):
        return any(len(gist(task) & gist(aim)) >= min(2, len(task.terms) - 1) for aim in aims)
    if not task.negations and not any(aim.negations for aim in aims):
        return False
    ours = [read_sentence(clause) for clause in _CLAUSES.split(task.text)]
    theirs = (read_sentence(clause) for aim in aims if aim.terms & task.terms for clause in _CLAUSES.split(aim.text))
    return any(
        bool(one.negations) != bool(other.negations)
        and len(gist(one) & gist(other)) >= 2
        and overlap(gist(one), gist(other)) >= CONFLICT_OVERLAP
        for other in theirs
        for one in ours
    )
