"""The goal, word for word, and the sub-goal beside it."""

import re

from msgspec.structs import replace

from foldline_core.memory.selection import keep_ends
from foldline_core.memory.snapshot import Goal, Memory
from foldline_core.secrets import scrub
from foldline_core.speech import asks_something
from foldline_core.substance import substance, word_count
from foldline_worker.local.sentences import Sentence, Speech, read_sentence, sentences_in, shorten

GOAL_CHARS = 8_000
SUBGOAL_CHARS = 300
SUBGOAL_SENTENCES = 3
FORMER_GOAL_CHARS = 200
FORMER_GOALS = 3
MIN_SUBGOAL_WORDS = 2
CONFLICT_OVERLAP = 0.6

_QUESTION_MARK = re.compile("[吗呢]?[?？]")
_CLAUSES = re.compile(r"[,;，；]| but | and |(?= without | with no )|但是?")


def follow_goal(memory: Memory, speech: Speech) -> Memory:
    if speech.turn.kind != "request":
        return memory
    seq, goal = speech.turn.seq, memory.goal
    tasks = [said for said in speech.sentences if _is_task(speech, said)][:SUBGOAL_SENTENCES]
    is_new = bool(tasks) and any("new_goal" in said.cues for said in speech.sentences[:2])
    if goal is None or is_new:
        text = _both_ends(speech.turn.message.text)
        if not _sets_goal(speech, text):
            return memory
        formers = (*memory.former_goals, replace(goal, text=shorten(goal.text, FORMER_GOAL_CHARS))) if goal else ()
        return replace(memory, goal=Goal(text, seq), former_goals=formers[-FORMER_GOALS:], subgoal=None)
    if tasks:
        text = shorten(" ".join(said.text for said in tasks), SUBGOAL_CHARS)
        return replace(memory, subgoal=Goal(text, seq, any(_conflicts(said, goal) for said in tasks)))
    return memory


def _both_ends(text: str) -> str:
    """A long task often says at its end how to finish. It is masked before the last cut, as half a secret is not."""
    whole = scrub(text if len(text) <= 4 * GOAL_CHARS else f"{text[: 2 * GOAL_CHARS]}\n{text[-2 * GOAL_CHARS :]}")
    return keep_ends(whole.strip(), GOAL_CHARS)


def _sets_goal(speech: Speech, text: str) -> bool:
    """A plea for help has to say with what, and between peers a bare question is only conversation."""
    return bool(substance(text[:SUBGOAL_CHARS])) and asks_something(
        _QUESTION_MARK.sub(".", text) if speech.is_peer else text
    )


def _is_task(speech: Speech, sentence: Sentence) -> bool:
    """It asks for something new: no rule, no task for later, and no question out of mere curiosity."""
    if not speech.requests(sentence) or speech.lays_down(sentence) or "todo" in sentence.cues:
        return False
    is_curious = sentence.is_question and not asks_something(sentence.text.rstrip("?？吗呢。"))
    return not is_curious and word_count(speech.substance_of(sentence)) >= MIN_SUBGOAL_WORDS


def _conflicts(task: Sentence, goal: Goal) -> bool:
    """It undoes the goal, asks for what the goal rules out, or rules out what the goal asks for."""
    aims = [aim for aim in sentences_in(goal.text) if aim.asks or aim.negations]
    if "undo" in task.cues and not any("undo" in aim.cues for aim in aims):
        least = max(1, min(2, len(task.substance) - 1))
        return any(len(task.substance & aim.substance) >= least for aim in aims if not aim.negations)
    ours = [read_sentence(clause) for clause in _CLAUSES.split(task.text)]
    related = (aim for aim in aims if (aim.negations or task.negations) and aim.substance & task.substance)
    theirs = (read_sentence(clause) for aim in related for clause in _CLAUSES.split(aim.text))
    return any(_rules_out(one, other) or _rules_out(other, one) for other in theirs for one in ours)


def _rules_out(denial: Sentence, claim: Sentence) -> bool:
    shared = len(denial.substance & claim.substance)
    return bool(denial.negations) and not claim.negations and shared >= max(2, CONFLICT_OVERLAP * len(denial.substance))
