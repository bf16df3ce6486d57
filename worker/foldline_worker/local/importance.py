"""Where a sentence belongs in a summary, and how much it matters."""

from collections.abc import Sequence, Set

from foldline_core.memory.snapshot import Section
from foldline_core.substance import word_count
from foldline_core.terms import terms
from foldline_worker.local.cues import Cue
from foldline_worker.local.progress import leaves_open
from foldline_worker.local.sentences import Sentence, Speech

# Weights run from 0 to 1. Age is discounted when a memory is cut to size, not here.
_SECTION_WEIGHTS: dict[Section, float] = {
    "preferences": 0.45,
    "open": 0.5,
    "done": 0.45,
    "needs": 0.35,
    "background": 0.2,
}
_CUE_WEIGHTS: dict[Cue, float] = {"decide": 0.15, "finding": 0.1, "failure": 0.08, "reaction": -0.2, "promise": -0.1}
STRESS_WEIGHT = 0.4
VALUE_WEIGHT = 0.1
MAX_VALUES = 3
DETAIL_WEIGHT = 0.3
DETAILED_WORDS = 7
REPEATED_SHARE = 0.4
"""What a word counts for when the memory has it already."""
MIN_WORDS = 2
MIN_REPLY_WORDS = 3
GOAL_WEIGHT = 0.15
KEYWORD_WEIGHT = 0.1
DISCLOSURE_WEIGHT = 0.12
EVENT_WEIGHT = 0.15
ANSWER_WEIGHT = 0.1
QUESTION_WEIGHT = -0.2
ESSAY_SHARE = 0.7
"""General advice can be had again for the asking; what the user said of themselves cannot."""


def section_of(speech: Speech, sentence: Sentence) -> Section:
    if leaves_open(speech, sentence):
        return "open"
    if not speech.has_authority:
        return "done" if sentence.reports_done else "background"
    if speech.lays_down(sentence) or ("prefer" in sentence.cues and not sentence.is_question):
        return "preferences"
    if not sentence.is_question and ("decide" in sentence.cues or sentence.reports_done):
        return "done"
    return "needs" if speech.requests(sentence) else "background"


def weigh(
    speech: Speech,
    sentence: Sentence,
    section: Section,
    *,
    goal: frozenset[str],
    known: Set[str],
    keywords: Sequence[str],
    answers: bool,
) -> float:
    """0 for what says nothing. `answers` is for the first telling sentence after a question."""
    words, values = speech.substance_of(sentence), speech.values_of(sentence)
    size, is_rule = word_count(words), speech.lays_down(sentence)
    is_aside = section == "background" and not speech.is_person
    if is_aside:
        # "The price is $20." means nothing away from its question, and is kept as a fact.
        around = words.difference(terms(" ".join(value.text for value in values))) if values else words
        is_enough = word_count(around) >= MIN_REPLY_WORDS and sentence.text[-1] not in ":："
    else:
        is_enough = size >= (1 if is_rule or section in ("preferences", "needs") else MIN_WORDS)
    if sentence.is_pleasantry or not is_enough:
        return 0.0
    news = size - (1 - REPEATED_SHARE) * word_count(words & known)
    weight = _SECTION_WEIGHTS[section] + sum(_CUE_WEIGHTS.get(cue, 0) for cue in sorted(sentence.cues))
    weight += VALUE_WEIGHT * min(len(values), 1 if is_aside else MAX_VALUES) + DETAIL_WEIGHT * min(
        1, news / DETAILED_WORDS
    )
    weight += GOAL_WEIGHT * len(words & goal) / max(4, len(sentence.terms))
    lower, tells = sentence.text.lower(), speech.is_person and not sentence.is_question
    bonuses = (
        (STRESS_WEIGHT, is_rule),
        (KEYWORD_WEIGHT, any(keyword in lower for keyword in keywords)),
        (DISCLOSURE_WEIGHT, tells and "self" in sentence.cues),
        (EVENT_WEIGHT, tells and "event" in sentence.cues),
        (ANSWER_WEIGHT, answers and not sentence.is_question and not (is_aside and values)),
        (QUESTION_WEIGHT, sentence.is_question and section != "needs"),
    )
    weight += sum(bonus for bonus, applies in bonuses if applies)
    if speech.is_essay and section == "background":
        weight *= ESSAY_SHARE
    return round(max(0.0, min(1.0, weight)), 2)
