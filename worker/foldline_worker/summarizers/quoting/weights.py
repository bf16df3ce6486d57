"""What a quotation is worth, from 0 to 1. A wrong guess here loses a line, and never rewords one.

The numbers only set an order: what a user stressed, then rules and corrections, then statements with a value, other
statements, what the assistant promised or refused, passing questions, and last the assistant's general remarks.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from foldline_core.language.cues import cues_in, is_courtesy
from foldline_core.language.lexicon import Cue
from foldline_core.language.sentences import sentences
from foldline_core.language.terms import key_terms, word_count
from foldline_core.language.values import find_identifiers

QUESTION = 0.14
STATEMENT = 0.36
EMPTY = 0.08
"""The weight of words such as "ok" that answer nothing."""
ANSWER = 0.5
PASTED = 0.16
REMARK = 0.08
REPORT = 0.45
"""The weight of what an agent tells the user when its calls are done."""
COMMENT = 0.4
"""The weight of the one or two sentences with which an agent explains a call."""
THOUGHT = 0.14
SLIGHT_WORDS = 4
"""Beside a call, a sentence this short only announces it, unless it has a finding or a negation."""

VALUE_GAIN = 0.16
IDENTIFIER_GAIN = 0.25
KEYWORD_GAIN = 0.1
OPENING_GAIN = 0.2
VOLUNTEERED_GAIN = 0.12
"""Added if the message has no question, since its statements were then made for their own sake."""
FIRST_THOUGHT_GAIN = 0.12
"""The first sentence after a result is where an agent says what the result means."""
_STATEMENT_GAINS: dict[Cue, float] = {"stress": 0.35, "rule": 0.16, "correction": 0.2, "personal": 0.1, "negation": 0.1}
_REPLY_GAINS: dict[Cue, float] = {"refusal": 0.4, "commitment": 0.1}
_THOUGHT_GAINS: dict[Cue, float] = {"finding": 0.13, "negation": 0.07, "refusal": 0.15, "correction": 0.05}

_DIGIT = re.compile(r"\d")
# A capital inside a sentence, or a run of katakana.
_NAME = re.compile(r"(?<=[a-zà-ÿ,] )[A-ZÀ-Þ][a-zà-ÿ]{2}|[\u30a1-\u30fa]{4}")


def has_value(text: str) -> bool:
    """Whether the text holds a figure, a day or a number in words."""
    return bool(_DIGIT.search(text)) or not cues_in(text).isdisjoint(("number", "day", "relative_day"))


@lru_cache(maxsize=4_096)
def statements(text: str) -> tuple[str, ...]:
    """The sentences that are no questions."""
    return tuple(sentence for sentence in sentences(text) if "question" not in cues_in(sentence))


def is_question(text: str) -> bool:
    return "question" in cues_in(text) and not any(map(key_terms, statements(text)))


def weigh_words(text: str, keywords: Sequence[str]) -> float:
    """Weigh a person's own words. Statements count in full, and a question only for the details that it reveals."""
    if is_courtesy(text):
        return EMPTY
    stated = statements(text)
    cues = frozenset[Cue]().union(*map(cues_in, stated))
    asking = QUESTION + _gain(text, keywords) / 2 + _STATEMENT_GAINS["personal"] * ("personal" in cues_in(text)) / 2
    if "stress" in cues_in(text) and not stated:
        return ANSWER
    statement = "".join(stated)
    if not key_terms(statement) and cues.isdisjoint(("negation", "correction")):
        return asking if key_terms(text) else EMPTY
    stating = STATEMENT + _gain(statement, keywords) + _cue_gains(cues, _STATEMENT_GAINS)
    stating += VOLUNTEERED_GAIN * (statement == text)
    # "Thanks. Why is the sky blue?" should weigh as a question, although it starts with a statement.
    substance = min(1, (word_count(key_terms(statement)) + 2 * has_value(statement)) / 3) if statement != text else 1
    return min(1, asking + (stating - asking) * substance)


def as_opening(weight: float) -> float:
    """Raise the weight of the first request, since it says why the user came."""
    return round(min(1, weight + OPENING_GAIN), 2) if weight > EMPTY else weight


def weigh_reply(sentence: str, keywords: Sequence[str], *, is_named: bool) -> float:
    """Weigh an assistant's sentence.

    General advice weighs little, since the model can give it again. A named speaker is a character, whose statements
    about themselves weigh almost as a user's do.
    """
    cues = cues_in(sentence)
    weight = REMARK + _cue_gains(cues, _REPLY_GAINS) + _gain(sentence, keywords) * (1 if "commitment" in cues else 0.5)
    if any(found.kind in ("id", "path") for found in find_identifiers(sentence)):
        weight += IDENTIFIER_GAIN
    if is_named and "personal" in cues and "question" not in cues:
        weight = max(weight, 0.9 * weigh_words(sentence, keywords))
    return min(1, weight)


def weigh_thought(sentence: str, *, base: float, is_first: bool) -> float:
    """Weigh a sentence beside a call. An announcement weighs little, since the call note says the same."""
    cues = cues_in(sentence)
    looks_ahead = not cues.isdisjoint(("next_step", "question")) and "finding" not in cues
    is_slight = word_count(key_terms(sentence)) <= SLIGHT_WORDS and cues.isdisjoint(_THOUGHT_GAINS)
    if looks_ahead or is_slight or sentence.endswith(":"):
        return base / 4
    return base + _cue_gains(cues, _THOUGHT_GAINS) + FIRST_THOUGHT_GAIN * is_first


def _gain(text: str, keywords: Sequence[str]) -> float:
    gain = VALUE_GAIN * has_value(text) + VALUE_GAIN / 2 * bool(_NAME.search(text))
    return gain + KEYWORD_GAIN * any(keyword.lower() in text.lower() for keyword in keywords)


def _cue_gains(cues: frozenset[Cue], gains: dict[Cue, float]) -> float:
    return sum(gain for cue, gain in gains.items() if cue in cues)
