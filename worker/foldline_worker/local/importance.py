"""Where a sentence belongs in a summary, and how much it matters."""

from collections.abc import Sequence

from foldline_core.memory.snapshot import Section
from foldline_core.speech import has_han
from foldline_worker.local.cues import Cue
from foldline_worker.local.pins import states_rule
from foldline_worker.local.progress import leaves_open
from foldline_worker.local.sentences import Sentence, Speech

# Weights run from 0 to 1. Age is discounted when a memory is cut to size, not here.
_SECTION_WEIGHTS: dict[Section, float] = {
    "preferences": 0.5,
    "open": 0.5,
    "done": 0.45,
    "needs": 0.35,
    "background": 0.2,
}
_CUE_WEIGHTS: dict[Cue, float] = {"decide": 0.15, "finding": 0.1, "failure": 0.08, "reaction": -0.2, "promise": -0.1}
STRESS_WEIGHT = 0.4
VALUE_WEIGHT = 0.1
MAX_VALUES = 3
DETAIL_WEIGHT = 0.25
DETAILED_TERMS = 10
MIN_WORDS = 3
GOAL_WEIGHT = 0.15
KEYWORD_WEIGHT = 0.1
DISCLOSURE_WEIGHT = 0.12
EVENT_WEIGHT = 0.15
ANSWER_WEIGHT = 0.1
QUESTION_WEIGHT = -0.2
# Chinese gives a term for each character, and a word has two or three.
TERMS_PER_WORD_ZH = 2.5


def section_of(speech: Speech, sentence: Sentence) -> Section:
    if leaves_open(speech, sentence):
        return "open"
    if not speech.has_authority:
        return "done" if sentence.reports_done else "background"
    if "stress" in sentence.cues or states_rule(sentence) or ("prefer" in sentence.cues and not sentence.is_question):
        return "preferences"
    if not sentence.is_question and ("decide" in sentence.cues or (sentence.reports_done and not sentence.asks)):
        return "done"
    return "needs" if sentence.asks else "background"


def weigh(
    speech: Speech,
    sentence: Sentence,
    section: Section,
    *,
    goal: frozenset[str],
    keywords: Sequence[str],
    answers: bool,
) -> float:
    """`answers` is for the first telling sentence after a question. 0 for what says nothing."""
    words = len(sentence.terms) / (TERMS_PER_WORD_ZH if has_han(sentence.text) else 1)
    values = len(speech.values_of(sentence))
    if sentence.is_pleasantry or (words < (2 if section != "background" or answers else MIN_WORDS) and not values):
        return 0.0
    weight = _SECTION_WEIGHTS[section] + sum(_CUE_WEIGHTS.get(cue, 0) for cue in sorted(sentence.cues))
    weight += VALUE_WEIGHT * min(values, MAX_VALUES) + DETAIL_WEIGHT * min(1, words / DETAILED_TERMS)
    weight += GOAL_WEIGHT * len(sentence.terms & goal) / max(4, len(sentence.terms))
    lower = sentence.text.lower()
    # A named speaker is a person or a character, whose own life matters as the user's does.
    is_person = speech.has_authority or bool(speech.turn.message.name)
    bonuses = (
        (STRESS_WEIGHT, speech.has_authority and ("stress" in sentence.cues or states_rule(sentence))),
        (KEYWORD_WEIGHT, any(keyword in lower for keyword in keywords)),
        (DISCLOSURE_WEIGHT, is_person and "self" in sentence.cues and not sentence.is_question),
        (ANSWER_WEIGHT, answers and not sentence.is_question),
        (EVENT_WEIGHT, is_person and "event" in sentence.cues and not sentence.is_question),
        (QUESTION_WEIGHT, sentence.is_question),
    )
    return round(max(0.0, min(1.0, weight + sum(bonus for bonus, applies in bonuses if applies))), 2)
